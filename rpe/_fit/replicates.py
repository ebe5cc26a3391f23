"""Looks for near-replicates that the caller has not grouped, among the nearest neighbours of some rows."""

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._core.typicality.moments import moments
from rpe._tables.table import Data, dense, evenly_spaced, is_sparse, nonzeros_by_column

#: More of each would find rarer or looser replicates, and take longer in every fit.
N_PROBES, N_NEIGHBORS, MOST_COLUMNS = 100, 20, 256
#: With fewer rows, or fewer varying columns, neighbours form clumps by chance.
LEAST_ROWS, LEAST_COLUMNS = 12, 5


def _some_columns(X: Data) -> np.ndarray:
    """Up to MOST_COLUMNS of those that vary, evenly spaced, as z-scores with NaN in their gaps."""
    if is_sparse(X):
        columns = np.flatnonzero(nonzeros_by_column(X))
    else:
        columns = np.flatnonzero(np.fmax.reduce(X) > np.fmin.reduce(X))
    columns = columns[:: max(1, -(-len(columns) // MOST_COLUMNS))]
    Z = dense(X[:, columns]) if is_sparse(X) else X.take(columns, axis=1).astype(np.float64, copy=False)
    highest, lowest = np.fmax.reduce(Z), np.fmin.reduce(Z)
    Z /= np.fmax(np.fmax(highest, -lowest), 1e-300)  # keeps squares finite
    centre, deviation, _ = moments(Z)
    Z -= centre
    Z /= np.maximum(deviation, 1e-300)
    return Z if (varies := highest > lowest).all() else Z.compress(varies, axis=1)


def _mean_squared_differences(Z: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """[probe, row], over the columns that both have. Filling gaps instead would push twins apart."""
    present = ~np.isnan(Z)
    if present.all():
        lengths = np.einsum("ij,ij->i", Z, Z)
        return (lengths[probes, None] + lengths - 2 * matmul(Z, Z[probes].T).T) / Z.shape[1]
    Z, present = np.nan_to_num(Z), present.astype(np.float64)
    sums = matmul(Z * Z, present[probes].T) + matmul(present, Z[probes].T ** 2) - 2 * matmul(Z, Z[probes].T)
    shared = matmul(present, present[probes].T)
    # With too few columns in common, two rows count as far apart as any two z-scores are on average.
    return np.where(shared >= LEAST_COLUMNS, sums / np.maximum(shared, 1), 2).T


def _neighbors(Z: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probes' distances from their nearest rows, in order, and those rows."""
    squares, count = _mean_squared_differences(Z, probes), min(N_NEIGHBORS, len(Z) // 2)
    squares[np.arange(len(probes)), probes] = np.inf
    nearest = np.argpartition(squares, count, axis=1)[:, :count]
    nearest = np.take_along_axis(nearest, np.take_along_axis(squares, nearest, axis=1).argsort(axis=1), axis=1)
    distances = np.sqrt(np.maximum(np.take_along_axis(squares, nearest, axis=1), 0))
    return distances, nearest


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


def has_replicates(X: Data, y: np.ndarray) -> bool:
    """X may have gaps."""
    if (n := len(y)) < LEAST_ROWS or (Z := _some_columns(X)).shape[1] < LEAST_COLUMNS:
        return False
    probes = evenly_spaced(n, N_PROBES)
    distances, nearest = _neighbors(Z, probes)
    alike, class_sizes = y[nearest] == y[probes, None], np.bincount(y)[y[probes]]
    # In a very sparse table the emptiest row is the nearest to all the others, and is the twin of none.
    if 4 * len(np.unique(nearest[:, 0])) < len(probes):
        return False
    return _form_clumps(distances, alike, class_sizes) or _only_nearest_agree(alike, class_sizes, n)
