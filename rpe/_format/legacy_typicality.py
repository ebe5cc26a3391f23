"""The saved form of what format 2 holds for typicality."""

import numpy as np

from rpe._format.fields import BIG, Fields, State, require
from rpe._models.mixture.mixture import Mixture
from rpe._models.ranks import Ranks
from rpe._models.stage.filler import Imputer
from rpe._models.typicality.legacy import MEASURES, Folds, LegacySubspace, LegacyTypicality

MOST_FOLDS = 10


def _read_folds(fields: Fields, n_rows: int) -> Folds:
    folds = fields.array("folds", "i8", (n_rows,), 0, MOST_FOLDS - 1)
    require(folds.min() < folds.max(), "'folds' has one fold")
    return Folds(folds, *(fields.array(name, "f8", (n_rows,), 0, 1) for name in ("weights", "completeness")))


def _read_subspace(fields: Fields, n_kept: int, n_classes: int) -> LegacySubspace:
    vectors = fields.array("vectors", "f4", (None, n_kept))
    return LegacySubspace(
        centre=fields.array("centre", "f8", (n_kept,), -BIG, BIG),
        scale=fields.array("scale", "f8", (n_kept,), 0),
        vectors=vectors,
        precision=fields.array("precision", "f8", (len(vectors), len(vectors))),
        readout=fields.array("readout", "f8", (n_classes, len(vectors))),
        priors=fields.array("priors", "f8", (n_classes,), 0, 1),
    )


def read_legacy_typicality(fields: Fields, mixture: Mixture, imputer: Imputer | None) -> Folds | LegacyTypicality:
    if mixture.rows is not None:
        return _read_folds(fields, len(mixture.rows.values))
    n_kept = mixture.kept.count(mixture.n_features)
    subspaces = tuple(_read_subspace(each, n_kept, mixture.n_classes) for each in fields.children("gauges"))
    require(len(subspaces) == MEASURES[0], "there are not two 'gauges'")
    held_out = fields.array("held_out", "f8", (None,))
    require((np.diff(held_out) >= 0).all(), "'held_out' does not rise")
    return LegacyTypicality(
        imputer=imputer,
        kept=mixture.kept,
        subspaces=subspaces,
        mean=fields.array("mean", "f8", MEASURES, -BIG, BIG),
        deviation=fields.array("deviation", "f8", MEASURES, 1e-3),
        ranks=Ranks(held_out, fields.array("weights", "f8", held_out.shape, 0, BIG)),
        usual_completeness=fields.number("usual_completeness", 0.25, 1),
    )


def write_legacy_typicality(typicality: LegacyTypicality) -> State:
    return {
        "gauges": [each.__getstate__() for each in typicality.subspaces],
        "mean": typicality.mean,
        "deviation": typicality.deviation,
        "held_out": typicality.ranks.scores,
        "weights": typicality.ranks.weights,
        "usual_completeness": typicality.usual_completeness,
    }
