"""Reads the typicality of a model of format 2 or, if the model stores its rows, fits today's from them."""

from dataclasses import replace
from typing import Any

import numpy as np

from rpe._auto.model import Mixture
from rpe._auto.rows import StoredRows
from rpe._core.common.algebra import matmul
from rpe._io.old.typicality import MEASURES, LegacySubspace, LegacyTypicality
from rpe._preprocess.filling.model import Imputer
from rpe._scoring.fields import BIG, Fields, require
from rpe._scoring.scorer import Scorer
from rpe._uncertainty.ranks import Ranks
from rpe._uncertainty.typicality.fit import N_FOLDS, typicality_from_folds
from rpe._uncertainty.typicality.model import Typicality

MOST_FOLDS = 10


def restore_gaps(rows: np.ndarray, columns: np.ndarray, imputer: Imputer, completeness: np.ndarray) -> np.ndarray:
    """The rows were stored after imputation, and would seem too alike. An imputed value has no residual."""
    deviation, loadings = imputer.deviation[columns], imputer.loadings[columns].astype(np.float64)
    Z = np.divide(rows - imputer.mean[columns], deviation, out=np.zeros_like(rows), where=deviation > 0)
    precision = matmul(loadings.T, loadings) + imputer.noise * np.eye(loadings.shape[1])
    expected = matmul(matmul(matmul(Z, loadings), np.linalg.pinv(precision, hermitian=True)), loadings.T)
    residuals = np.where(deviation > 0, np.abs(Z - expected), np.inf)
    n_gaps = np.round((1 - completeness) * np.count_nonzero(imputer.deviation))
    return np.where(residuals.argsort(axis=1).argsort(axis=1) < n_gaps[:, None], np.nan, rows)


def _fit_from_rows(fields: Fields, rows: StoredRows, imputer: Imputer | None) -> Typicality:
    """The fields give each stored row's fold, its weight, and the fraction of its values that were not imputed."""
    folds = fields.array("folds", "i8", rows.labels.shape, 0, MOST_FOLDS - 1)
    require(folds.min() < folds.max(), "'folds' has one fold")
    weights, completeness = (fields.array(name, "f8", folds.shape, 0, 1) for name in ("weights", "completeness"))
    X, kept = rows.values.astype(np.float64), rows.kept.columns
    if imputer is not None and completeness.min() < 1:
        X = restore_gaps(X, np.arange(X.shape[1]) if kept is None else kept, imputer, completeness)
    folds = np.unique(folds, return_inverse=True)[1] % N_FOLDS
    typicality = typicality_from_folds(X, rows.labels, folds, np.arange(len(X)), weights)
    if kept is None:
        return typicality
    watched = typicality.profile.watched
    return replace(typicality, profile=replace(typicality.profile, watched=kept if watched is None else kept[watched]))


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


def read_legacy_typicality(fields: Fields, mixture: Scorer, imputer: Imputer | None) -> Any:
    require(isinstance(mixture, Mixture), "only a mixture has a legacy typicality")
    assert isinstance(mixture, Mixture)
    if mixture.rows is not None:
        return _fit_from_rows(fields, mixture.rows, imputer)
    n_kept = mixture.kept.count(mixture.n_features)
    subspaces = tuple(_read_subspace(each, n_kept, mixture.n_classes) for each in fields.children("gauges"))
    require(len(subspaces) == MEASURES[0], "there are not two 'gauges'")
    held_out = fields.array("held_out", "f8", (None,))
    require((np.diff(held_out) >= 0).all(), "'held_out' does not rise")
    return LegacyTypicality(
        as_read=fields.state,
        imputer=imputer,
        kept=mixture.kept,
        subspaces=subspaces,
        mean=fields.array("mean", "f8", MEASURES, -BIG, BIG),
        deviation=fields.array("deviation", "f8", MEASURES, 1e-3),
        ranks=Ranks(held_out, fields.array("weights", "f8", held_out.shape, 0, BIG)),
        usual_completeness=fields.number("usual_completeness", 0.25, 1),
    )
