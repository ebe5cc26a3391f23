"""The saved form of what `Model.adapt` needs."""

import numpy as np

from rpe._preprocess.batches.population import Population, Summary
from rpe._scoring.fields import BIG, Fields, State, narrowest, require, without_none
from rpe._scoring.scorer import Scorer


def _shares(fields: Fields, name: str, n_classes: int) -> np.ndarray:
    shares = fields.array(name, "f8", (n_classes,), 0, 1)
    require(abs(shares.sum() - 1) < 1e-6, f"{name!r} does not sum to 1")
    return shares


def _read_summary(fields: Fields, n_columns: int, n_classes: int) -> Summary:
    columns = fields.array("columns", "i8", (None,), 0, n_columns - 1) if "columns" in fields else None
    width = n_columns if columns is None else len(columns)
    floors = np.full(width, np.nan)
    if "floored" in fields:
        floored = fields.array("floored", "u1", (width,), 0, 1) > 0
        floors[floored] = fields.floats("floors", (int(floored.sum()),), -np.inf, np.inf)
    return Summary(
        columns=columns,
        mean=fields.array("mean", "f8", (width,)),
        deviation=fields.array("deviation", "f8", (width,), 0),
        floors=floors,
        row_shares=_shares(fields, "row_shares", n_classes),
        subject_shares=_shares(fields, "subject_shares", n_classes) if "subject_shares" in fields else None,
        offsets=fields.array("offsets", "f4", (n_classes, width)),
        spreads=fields.array("spreads", "f8", (n_classes,), 0, BIG),
        held_out_logits=fields.array("held_out_logits", "f4", (n_classes, n_classes), -1000, 0),
        sizes=fields.array("sizes", "f8", (n_classes,), 1 / BIG, BIG) if "sizes" in fields else None,
    )


def read_population(fields: Fields, scorer: Scorer) -> Population:
    require(scorer.gives_logits, "this kind of model cannot be adapted")
    n_columns, n_classes = scorer.n_features, scorer.n_classes
    priors, shares = _shares(fields, "priors", n_classes), None
    if "class_shares" in fields:
        shares = _shares(fields, "class_shares", n_classes)
        require(shares.all() and priors.all(), "'class_shares' or 'priors' holds a zero")
    summary = _read_summary(fields.child("summary"), n_columns, n_classes) if "summary" in fields else None
    intercept = fields.array("intercept", "f8", (n_classes,), -BIG, BIG) if "intercept" in fields else None
    return Population(priors, summary, shares, intercept)


def _write_summary(summary: Summary) -> State:
    state, floored = summary.__getstate__() | {"floors": None}, ~np.isnan(summary.floors)
    if floored.any():
        state |= {"floored": floored.astype(np.uint8), "floors": narrowest(summary.floors[floored])}
    return without_none(state)


def write_population(population: Population) -> State:
    summary = population.summary and _write_summary(population.summary)
    return without_none(population.__getstate__() | {"summary": summary})
