"""Fits the step for `counts=True`. It sees no labels."""

import numpy as np

from rpe._models.moments import in_chunks
from rpe._models.stage.proportions import Proportions, proportions
from rpe._models.stage.step import Rows
from rpe._tables.table import Data, is_sparse


def _usual_proportions(X: Data) -> np.ndarray:
    """Each column's mean, over the rows that have it. They sum to 1."""
    (n, p), totals, n_gaps = X.shape, np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for rows in in_chunks(np.arange(n), 1 if is_sparse(X) else p):
        chunk = proportions(X[rows], None)
        values, columns = (
            (chunk.data, chunk.indices) if is_sparse(X) else (chunk.ravel(), np.tile(np.arange(p), len(rows)))
        )
        totals += np.bincount(columns, np.nan_to_num(values), p)
        n_gaps += np.bincount(columns, np.isnan(values), p)
    means = totals / np.maximum(n - n_gaps, 1)
    return (means / max(means.sum(), 1e-300)).astype(np.float32)


def fit_proportions(X: Data, fills: bool) -> tuple[Proportions, Data]:
    """The step, and what it makes of X."""
    step = Proportions(_usual_proportions(X) if fills else None)
    if is_sparse(X):
        return step, step.apply(Rows(X), 1).values
    out = np.empty_like(X)
    for rows in in_chunks(np.arange(len(X)), X.shape[1]):
        out[rows] = step.apply(Rows(X[rows]), 1).values
    return step, out
