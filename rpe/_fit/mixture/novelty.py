"""Fits what `typicality` compares a row with. `_models.mixture.novelty` gives the method."""

from dataclasses import replace

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._fit.data import Training
from rpe._fit.low_rank import refine_components, rough_components
from rpe._fit.splits import deal_folds
from rpe._models.mixture.novelty import RIDGE, Gauge, Novelty, Reference, ReferenceFromRows
from rpe._models.mixture.rows import StoredRows

#: Without rows every fold is paid for by the fit.
FOLDS_WITH_ROWS, FOLDS_WITHOUT_ROWS = 10, 5
#: Without rows: the principal axes that are kept, the rows that they come from, and the held-out scores that are kept.
MOST_AXES, MOST_AXIS_ROWS, N_LEVELS = 10, 300, 200


def _folds_and_weights(sample: Training, n_folds: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    if sample.n_groups == 1:  # there is no other group to be like, so the rows stand for themselves
        sample = replace(sample, groups=None)
    return deal_folds(sample, seed, n_folds), 1 / np.bincount(sample.group_of)[sample.group_of]


def _completeness(sample: Training) -> np.ndarray:
    return np.ones(len(sample.y)) if sample.completeness is None else sample.completeness


def novelty_from_rows(sample: Training, rows: StoredRows, seed: int) -> Novelty:
    """`sample` holds the classes and groups of the stored rows."""
    folds, weights = _folds_and_weights(sample, FOLDS_WITH_ROWS, seed)
    return ReferenceFromRows(rows=rows, folds=folds, weights=weights, completeness=_completeness(sample))


def _gauge_without_rows(seen: np.ndarray, Y: np.ndarray, standardise: bool) -> Gauge:
    """Its vectors are the ridge coefficients and a few principal axes."""
    some = np.random.default_rng(0).permutation(len(seen))[:MOST_AXIS_ROWS]
    full = Gauge.from_rows(seen[some], Y[some], standardise)
    Z, n_classes = full.vectors.astype(np.float64), Y.shape[1]
    components = rough_components(Z, max(1, min(MOST_AXES, len(Z) // 4)))
    for _ in range(3):
        components = refine_components(Z, components)
    ridge = RIDGE * np.einsum("ij,ij->", Z, Z) / len(Z) + 1e-100
    return replace(
        full,
        vectors=np.concatenate([matmul(full.readout, Z), components.axes]).astype(np.float32),
        precision=np.diag(np.append(np.zeros(n_classes), components.squares / (components.squares + ridge))),
        readout=np.eye(n_classes, n_classes + len(components.axes)),
    )


def novelty_without_rows(sample: Training, seed: int) -> Novelty:
    """`sample.X` is the kept columns."""
    folds, weights = _folds_and_weights(sample, FOLDS_WITHOUT_ROWS, seed)
    full = Reference.build(sample.X, sample.y, folds, weights, _completeness(sample), _gauge_without_rows)
    # Runs of rows are merged into their most unusual one, which can only raise a p-value.
    ends = np.linspace(0, len(folds), min(len(folds), N_LEVELS) + 1).astype(int)
    return replace(full, held_out=full.held_out[ends[1:] - 1], weights=np.add.reduceat(full.weights, ends[:-1]))
