"""Looks for near-replicates that the caller has not grouped, among the nearest neighbours of some rows.

Only if those show replicates are the neighbours of every row found, since that takes time in the square of the rows.
"""

import numpy as np

from rpe._checks.links import Links
from rpe._core.common.algebra import matmul
from rpe._core.common.moments import moments
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data, dense, evenly_spaced, nonzeros_by_column

#: More of each would find rarer or looser replicates, and take longer in every fit.
N_PROBES, N_NEIGHBORS, MOST_COLUMNS = 100, 20, 256
#: With fewer rows, or fewer varying columns, neighbours form clumps by chance.
LEAST_ROWS, LEAST_COLUMNS = 12, 5
#: A row's replicates end where the next neighbour is this many times as far. Less happens by chance in a few columns.
WIDE_GAP = 1.8
#: The distances that are held at once.
MOST_DISTANCES = 2**22
#: The mean of a smaller batch would add more noise than it took away.
LEAST_IN_BATCH = 10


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
    is_gap = (after > WIDE_GAP * before) & (distances[:, -1:] < 2.5 * after) & (before > 1e-6)
    return bool((is_gap & is_small & np.logical_and.accumulate(alike[:, :-1], axis=1)).any(axis=1).mean() > 0.4)


def _only_nearest_agree(alike: np.ndarray, class_sizes: np.ndarray, n_rows: int) -> bool:
    """Whether the nearest row nearly always gives the class away, and rows a little further say little of it."""
    chance = class_sizes.mean() / n_rows
    measurable = class_sizes.mean() >= 2 * N_NEIGHBORS and chance < 0.75
    return bool(measurable and alike[:, 0].mean() >= 0.97 and alike[:, -5:].mean() < chance + 0.2 * (1 - chance))


def _twins(distances: np.ndarray, nearest: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """[row, neighbour]: whether it comes before the row's gap, which is the last wide one, or else the widest.

    Every row has a widest gap. So unless it is wide, the twins must also be nearer than most rows' first stranger,
    and each must come before the other's gap.

    Labels play no part: grouping only the neighbours that agree would push held-out scores below chance.
    """
    rows, ranks = np.arange(len(distances)), np.arange(distances.shape[1])
    ratios = distances[:, 1:] / np.maximum(distances[:, :-1], 1e-6)
    ratios[3 * ranks[1:] >= class_sizes[:, None]] = 0
    is_wide = ratios > WIDE_GAP
    last = np.where(is_wide.any(axis=1), (is_wide * ranks[1:]).argmax(axis=1), ratios.argmax(axis=1))
    boundary = np.sqrt(np.median(distances[rows, last]) * np.median(distances[rows, last + 1]))
    before = (ranks <= last[:, None]) & ratios.any(axis=1, keepdims=True)
    is_mutual = np.isin(nearest * len(rows) + rows[:, None], (rows[:, None] * len(rows) + nearest)[before])
    return before & (is_wide.any(axis=1, keepdims=True) | (is_mutual & (distances < boundary)))


def _shows_replicates(Z: np.ndarray, y: np.ndarray) -> bool:
    probes = evenly_spaced(len(y), N_PROBES)
    distances, nearest = _neighbors(Z, probes)
    alike, class_sizes = y[nearest] == y[probes, None], np.bincount(y)[y[probes]]
    # In a very sparse table the emptiest row is the nearest to all the others, and is the twin of none.
    if 4 * len(np.unique(nearest[:, 0])) < len(probes):
        return False
    return _form_clumps(distances, alike, class_sizes) or _only_nearest_agree(alike, class_sizes, len(y))


def find_replicates(X: Data, y: np.ndarray, batches: np.ndarray | None = None) -> Links | None:
    """Links each row to its near twins, if many rows have them. X may have gaps."""
    if (n := len(y)) < LEAST_ROWS or (Z := _some_columns(X)).shape[1] < LEAST_COLUMNS:
        return None
    for batch in () if batches is None else np.unique(batches):  # its shift would hide a twin in another batch
        if np.count_nonzero(own := batches == batch) >= LEAST_IN_BATCH:
            Z[own] -= moments(Z[own])[0]
    if not _shows_replicates(Z, y):
        return None
    found = [_neighbors(Z, rows) for rows in np.array_split(np.arange(n), -(-n * n // MOST_DISTANCES))]
    distances, nearest = map(np.concatenate, zip(*found))
    twins = _twins(distances, nearest, np.bincount(y)[y])
    return Links(np.nonzero(twins)[0], nearest[twins], distances[twins])
