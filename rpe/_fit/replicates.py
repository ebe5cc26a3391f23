"""Looks for near-replicates that the caller has not grouped, among the nearest neighbours of some rows."""

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._fit.data import Training
from rpe._tables.table import is_sparse

N_PROBES, N_NEIGHBORS, MOST_COLUMNS = 100, 20, 256
#: With fewer rows, or fewer varying columns, neighbours form clumps by chance.
LEAST_ROWS, LEAST_COLUMNS = 12, 5


def _neighbors(data: Training, columns: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probes' distances from their nearest rows, in order, and whether those are of the same class."""
    rows = data.X[:, columns].toarray() if is_sparse(data.X) else data.X.take(columns, axis=1)
    Z = (rows / 2 - data.columns.mean[columns] / 2) / data.columns.deviation[columns]
    lengths, count = np.einsum("ij,ij->i", Z, Z), min(N_NEIGHBORS, len(Z) // 2)
    squares = lengths[probes, None] + lengths - 2 * matmul(Z, Z[probes].T).T
    squares[np.arange(len(probes)), probes] = np.inf
    nearest = np.argpartition(squares, count, axis=1)[:, :count]
    nearest = np.take_along_axis(nearest, np.take_along_axis(squares, nearest, axis=1).argsort(axis=1), axis=1)
    distances = np.sqrt(np.maximum(np.take_along_axis(squares, nearest, axis=1), 0))
    return distances, data.y[nearest] == data.y[probes, None]


def _form_clumps(distances: np.ndarray, alike: np.ndarray, class_sizes: np.ndarray) -> bool:
    """Whether many rows have a few neighbours of their class, then a wide gap, and then the crowd.

    A class that is one tight cluster is no clump. Nor are rows along a curve, whose distances go on growing.
    """
    before, after = distances[:, :-1], distances[:, 1:]
    is_small = 3 * np.arange(1, distances.shape[1]) < class_sizes[:, None]
    is_gap = (after > 1.8 * before) & (distances[:, -1:] < 2.5 * after) & (before > 1e-6)
    return bool((is_gap & is_small & np.logical_and.accumulate(alike[:, :-1], axis=1)).any(axis=1).mean() > 0.4)


def _only_nearest_agree(alike: np.ndarray, class_sizes: np.ndarray, n_rows: int) -> bool:
    """Whether the nearest row nearly always gives the class away, and rows a little further say little of it."""
    chance = class_sizes.mean() / n_rows
    measurable = class_sizes.mean() >= 2 * N_NEIGHBORS and chance < 0.75
    return bool(measurable and alike[:, 0].mean() >= 0.97 and alike[:, -5:].mean() < chance + 0.2 * (1 - chance))


def has_replicates(data: Training) -> bool:
    n, varying = len(data.y), np.flatnonzero(data.columns.deviation > 1e-300)
    if n < LEAST_ROWS or len(varying) < LEAST_COLUMNS:
        return False
    probes = np.linspace(0, n - 1, min(n, N_PROBES)).astype(np.int64)
    distances, alike = _neighbors(data, varying[:: -(-len(varying) // MOST_COLUMNS)], probes)
    class_sizes = data.counts[data.y[probes]]
    return _form_clumps(distances, alike, class_sizes) or _only_nearest_agree(alike, class_sizes, n)
