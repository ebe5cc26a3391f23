"""Looks for rows that are overlapping windows of one recording: the start of one recurs inside another.

Such rows are shifted, so they are not near each other column by column, and `replicates` cannot find them. Stretches
are compared by their shape, so the rows may be in any order, and each may have been centred, scaled or detrended.
"""

import numpy as np

from rpe._checks.links import Links
from rpe._core.common.stretches import shapes_of
from rpe._inputs.table import Data, dense, evenly_spaced

#: The values in a stretch, and so the least overlap that is found. Shorter stretches match by chance.
STRETCH = 14
#: The rows that are searched, and how far along. More would find rarer or longer windows, and take longer in every fit.
N_PROBES, MOST_COLUMNS = 12, 4096
#: A shape is rounded to this many steps. More would tell smooth curves apart, and miss values that were rounded.
N_STEPS = 100


def _shapes(rows: np.ndarray) -> np.ndarray:
    """[row, start]: a number for each stretch, which only stretches of one shape share."""
    return shapes_of(np.ascontiguousarray(_bends(rows)), STRETCH - 2, N_STEPS)


def _bends(rows: np.ndarray) -> np.ndarray:
    """Second differences, which neither a level nor a slope changes. They are zero beside a gap."""
    return np.nan_to_num(np.diff(rows / 4, 2, axis=1))


def _are_distinctive(stretches: np.ndarray) -> np.ndarray:
    """Whether each has many different values and bends more than one peak does. Plainer ones recur in any data."""
    n_values = 1 + np.count_nonzero(np.diff(np.sort(stretches / 2, axis=1), axis=1) > 0, axis=1)
    bends = _bends(stretches)
    signs = np.sign(bends) * (np.abs(bends) > np.abs(bends).max(axis=1, keepdims=True) / N_STEPS)
    return (2 * n_values >= STRETCH) & (np.count_nonzero(signs[:, 1:] * signs[:, :-1] < 0, axis=1) > 2)


def _shows_overlaps(X: Data) -> bool:
    """Whether over a third of some rows hold the start of another row, further along. X may have gaps."""
    n, p = X.shape
    if p <= STRETCH:
        return False
    starts = dense(X[:, :STRETCH])
    owners = np.flatnonzero(_are_distinctive(starts))
    shapes, probes = _shapes(starts[owners])[:, 0], evenly_spaced(n, N_PROBES)
    by_probe, n_overlapped = _shapes(dense(X[probes][:, 1:MOST_COLUMNS])), 0
    for probe, own, is_start in zip(probes, by_probe, np.isin(by_probe, shapes)):
        if is_start.any():
            inside, counts = np.unique(own[is_start], return_counts=True)
            # A shape that repeats within a row belongs to a rhythm, which other recordings may have too.
            n_overlapped += bool(np.isin(shapes[owners != probe], inside[counts == 1]).any())
    return 3 * n_overlapped > len(probes)


def find_overlaps(X: Data) -> Links | None:
    """Links each row to those whose first or last stretch it holds, if many rows overlap. A link's length is the shift.

    Using both ends keeps a recording whole where one of them is flat, or has a gap.
    """
    if not _shows_overlaps(X):
        return None
    n, p = X.shape
    ends = np.vstack([dense(X[:, :STRETCH]), dense(X[:, -STRETCH:])])
    usable = np.flatnonzero(_are_distinctive(ends))
    shapes, firsts = np.unique(_shapes(ends[usable]), return_index=True)
    owners, places = usable[firsts] % n, usable[firsts] // n * (p - STRETCH)
    links = []
    for row in range(n):
        inside, at, counts = np.unique(_shapes(dense(X[row : row + 1])), return_index=True, return_counts=True)
        match = np.searchsorted(shapes, inside).clip(max=len(shapes) - 1)
        shifts = np.abs(at - places[match])
        found = (shapes[match] == inside) & (counts == 1) & (shifts > 0)
        links.append(np.array([np.full(found.sum(), row), owners[match[found]], shifts[found]]))
    return Links(*np.hstack(links))
