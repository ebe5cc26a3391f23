"""The saved form of what `typicality` compares a row with."""

import numpy as np

from rpe._format.fields import BIG, Fields, State, require
from rpe._models.mixture.novelty import (
    LEAST_COMPLETE,
    N_MEASURES,
    VIEWS,
    Gauge,
    Norms,
    Novelty,
    Reference,
    ReferenceFromRows,
)
from rpe._models.mixture.rows import StoredRows

#: The gauges are rebuilt from the rows, at a cost that grows with the folds.
MOST_FOLDS = 10


def _read_gauge(fields: Fields, n_kept: int, n_classes: int) -> Gauge:
    vectors = fields.array("vectors", "f4", (None, n_kept))
    return Gauge(
        centre=fields.array("centre", "f8", (n_kept,), -BIG, BIG),
        scale=fields.array("scale", "f8", (n_kept,), 0),
        vectors=vectors,
        precision=fields.array("precision", "f8", (len(vectors), len(vectors))),
        readout=fields.array("readout", "f8", (n_classes, len(vectors))),
        priors=fields.array("priors", "f8", (n_classes,), 0, 1),
    )


def _write_gauge(gauge: Gauge) -> State:
    scaling = {"centre": gauge.centre, "scale": gauge.scale}
    return scaling | dict(vectors=gauge.vectors, precision=gauge.precision, readout=gauge.readout, priors=gauge.priors)


def read_novelty(fields: Fields, n_kept: int, n_classes: int, rows: StoredRows | None) -> Novelty:
    if rows is not None:
        shape = (len(rows.values),)
        folds = fields.array("folds", "i8", shape, 0, MOST_FOLDS - 1)
        require(folds.min() < folds.max(), "'folds' has one fold")
        weights, completeness = (fields.array(name, "f8", shape, 0, 1) for name in ("weights", "completeness"))
        return ReferenceFromRows(rows=rows, folds=folds, weights=weights, completeness=completeness)
    gauges = tuple(_read_gauge(each, n_kept, n_classes) for each in fields.children("gauges"))
    require(len(gauges) == len(VIEWS), "'gauges' is not one for each view")
    held_out = fields.array("held_out", "f8", (None,))
    require((np.diff(held_out) >= 0).all(), "'held_out' does not rise")
    norms = Norms(
        mean=fields.array("mean", "f8", (len(VIEWS), N_MEASURES), -BIG, BIG),
        deviation=fields.array("deviation", "f8", (len(VIEWS), N_MEASURES), 1e-3),
    )
    weights = fields.array("weights", "f8", held_out.shape, 0, BIG)
    return Reference(gauges, norms, held_out, weights, fields.number("usual_completeness", LEAST_COMPLETE, 1))


def write_novelty(novelty: Novelty) -> State:
    if isinstance(novelty, ReferenceFromRows):
        return {"folds": novelty.folds, "weights": novelty.weights, "completeness": novelty.completeness}
    return {
        "gauges": list(map(_write_gauge, novelty.gauges)),
        "mean": novelty.norms.mean,
        "deviation": novelty.norms.deviation,
        "held_out": novelty.held_out,
        "weights": novelty.weights,
        "usual_completeness": novelty.usual_completeness,
    }
