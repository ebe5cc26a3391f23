"""Evens the importances of identical columns. Which of them a model leans on is chance, and no finding."""

import numpy as np

from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data


def _keys(X: Data, columns: np.ndarray) -> list[bytes]:
    from hashlib import blake2b  # it loads OpenSSL, which scoring need not wait for

    if not is_sparse(X):
        return [blake2b((X[:, j] + 0.0).tobytes()).digest() for j in columns]  # zero has two signs
    X = X[:, columns].tocsc()
    X.eliminate_zeros()
    spans = map(slice, X.indptr[:-1], X.indptr[1:])
    return [blake2b(X.indices[span].tobytes() + X.data[span].tobytes()).digest() for span in spans]


def identical_columns(X: Data) -> np.ndarray:
    """[2, n]: each column that repeats an earlier one, and the first of its kind. Columns of zeros are left out."""
    # A weighted sum tells nearly all columns apart at once. Rows are added in order, so equal columns get equal bits.
    weights = np.random.default_rng(0).uniform(1, 2, X.shape[0]) / (2 * X.shape[0])
    if is_sparse(X):
        sums = np.bincount(X.indices, np.abs(X.data) * np.repeat(weights, np.diff(X.indptr)), X.shape[1])
    else:
        sums = np.zeros(X.shape[1])
        for weight, row in zip(weights, X):
            sums += weight * np.abs(row)
    _, kinds, sizes = np.unique(sums, return_inverse=True, return_counts=True)
    suspects = np.flatnonzero((sizes[kinds] > 1) & (sums > 0))
    first: dict[bytes, int] = {}
    originals = np.array([first.setdefault(key, j) for key, j in zip(_keys(X, suspects), suspects.tolist())], np.int64)
    return np.array([suspects, originals], np.int64)[:, suspects != originals]


def evened(importances: np.ndarray, identical: np.ndarray) -> np.ndarray:
    """Each column gets the mean of its kind. `identical` is from `identical_columns`."""
    kinds = np.arange(len(importances))
    kinds[identical[0]] = identical[1]
    return np.bincount(kinds, importances)[kinds] / np.bincount(kinds)[kinds]
