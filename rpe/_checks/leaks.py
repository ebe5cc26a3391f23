"""Looks for what gives the class away without being a measurement: uneven gaps, a row counter, the label."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln
from scipy.stats import hypergeom

from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data, dense, evenly_spaced, nonzeros_by_column

#: The chance of a warning about gaps, or values, that fall at random. A higher one would serve smaller studies.
LEVEL = 0.005
#: Gaps must mark this much more of a class's rows than of the others'. Less gives a model little to learn.
LEAST_DIFFERENCE = 0.25
#: A row counts as having many gaps if it is beyond one of these quantiles. The outer ones serve small classes.
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
#: A counter has at least this many values. Fewer are in order, or all different, by chance.
LEAST_COUNT = 12
#: A shuffled counter may span this many numbers a row, as after a split. With more, read counts would pass for one.
MOST_SPAN = 2
#: Along a counter the class changes at most this fraction as often as in a random order. More would warn by chance.
MOST_CHANGES = 1 / 3
#: The rows that are compared with their classes at a time. More take more memory, and fewer more time.
ROWS_AT_ONCE = 16


class UnevenGaps(NamedTuple):
    column: int | None  # None if it is the number of gaps in a row that differs
    rates: np.ndarray  # for each class, the fraction of those values that is missing


def _independent_rows(y: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """One row of each group that holds one class, since replicates share their gaps, and every row of the others."""
    if groups is None:
        return np.arange(len(y))
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    is_mixed = np.bincount(groups, y != y[firsts][groups]) > 0
    return np.union1d(firsts, np.flatnonzero(is_mixed[groups]))


def _p_values(marked: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """For each mark, Fisher's exact test of the class that differs most from the rest, corrected for all the tests.

    `marked[class, mark]` counts rows. A mark that differs by less than LEAST_DIFFERENCE gets 1.
    """
    n, totals, sizes = class_sizes.sum(), marked.sum(axis=0), class_sizes[:, None]
    k, j = np.nonzero(np.abs(marked / sizes - (totals - marked) / (n - sizes)) >= LEAST_DIFFERENCE)
    # The tails are slow to compute, and many marks have the same counts.
    cases, case_of = np.unique(np.array([marked[k, j], totals[j], class_sizes[k]]), axis=1, return_inverse=True)
    own, total, size = cases
    tails = np.minimum(hypergeom.sf(own - 1, n, total, size), hypergeom.sf(size - own - 1, n, n - total, size))
    p_values, n_tails = np.ones(len(totals)), 2 if len(sizes) == 2 else 2 * len(sizes)
    np.minimum.at(p_values, j, tails[case_of.ravel()] * n_tails * len(totals))
    return p_values


def find_uneven_gaps(X: Data, y: np.ndarray, groups: np.ndarray | None) -> UnevenGaps | None:
    """Whether some class has more gaps than chance allows: in its rows as a whole, or else in one column."""
    values = X.data if is_sparse(X) else X
    if not np.isnan(values.max(initial=0)):
        return None
    is_gap, rows = np.isnan(values), _independent_rows(y, groups)
    gaps = (sparse.csr_array((is_gap, X.indices, X.indptr), X.shape) if is_sparse(X) else is_gap)[rows]
    columns, in_row = np.flatnonzero(gaps.sum(axis=0)), gaps.sum(axis=1)
    gaps, y, class_sizes = gaps[:, columns], y[rows], np.bincount(y[rows])
    by_class = [np.flatnonzero(y == k) for k in range(len(class_sizes))]
    in_column = np.array([gaps[own].sum(axis=0) for own in by_class])
    has_many = in_row[:, None] > np.unique(np.quantile(in_row, QUANTILES, method="lower"))
    if (
        len(columns) > 1
        and _p_values(np.array([has_many[own].sum(axis=0) for own in by_class]), class_sizes).min() < LEVEL / 2
    ):
        return UnevenGaps(None, in_column.sum(axis=1) / class_sizes / X.shape[1])
    if len(columns) and (p_values := _p_values(in_column, class_sizes)).min() < LEVEL / 2:
        return UnevenGaps(int(columns[p_values.argmin()]), in_column[:, p_values.argmin()] / class_sizes)
    return None


def _are_in_order(values: np.ndarray) -> np.ndarray:
    return np.all(values[1:] >= values[:-1], axis=0) | np.all(values[1:] <= values[:-1], axis=0)


def _may_count(values: np.ndarray, n_rows: int) -> np.ndarray:
    """For some or all of the rows: whether each column is in order, or has different whole numbers in a short span."""
    # A column that is nearly all zeros is often in order too, with a step or two.
    possible = _are_in_order(values) & (np.count_nonzero(values[1:] != values[:-1], axis=0) > 2)
    whole = (values == np.rint(values)).all(axis=0)
    halves = np.sort(values[:, whole], axis=0) / 2  # so that no difference overflows
    possible[whole] |= (halves[1:] > halves[:-1]).all(axis=0) & (halves[-1] - halves[0] <= MOST_SPAN * n_rows / 2)
    return possible


def _is_counter(column: np.ndarray, y: np.ndarray) -> bool:
    """Whether it has whole numbers, or equal steps as after scaling, and the classes come in runs along it."""
    distinct = np.unique(column)
    if len(distinct) < LEAST_COUNT:
        return False
    steps = np.diff(distinct / 2)
    if not ((distinct == np.rint(distinct)).all() or steps.max() / 1.01 < steps.min()):
        return False
    # Subjects have one class each, and plates do too but where two classes meet. Ages that were sorted do not.
    if len(np.unique(np.column_stack([column, y]), axis=0)) > len(distinct) + y.max():
        return False
    along = y[np.argsort(column, kind="stable")]
    changes_by_chance = len(y) - np.square(np.bincount(y)).sum() / len(y)
    return bool(np.count_nonzero(along[1:] != along[:-1]) <= MOST_CHANGES * changes_by_chance)


def find_row_counters(X: Data, y: np.ndarray) -> np.ndarray:
    """The columns that number the rows, or the subjects, of a sheet that was sorted by class."""
    n, columns = len(y), np.arange(X.shape[1])
    if n < LEAST_COUNT:
        return columns[:0]
    if is_sparse(X):
        columns = np.flatnonzero(2 * np.bincount(X.indices[: X.nnz]) > n)
        X = dense(X[:, columns])
    # A few rows rule out nearly every column. The rest are read one at a time, so that X is never copied.
    likely = np.flatnonzero(_may_count(X[evenly_spaced(n, LEAST_COUNT)], n))
    return columns[[j for j in likely if _may_count(X[:, [j]], n)[0] and _is_counter(X[:, j], y)]].astype(np.int64)


def _is_beyond_chance(by_class: np.ndarray, class_sizes: np.ndarray, n_columns: int) -> bool:
    """Whether so many columns would seldom have one that shares its values out like this, were they dealt at random."""
    sizes = np.bincount(np.unique(by_class, return_inverse=True)[1], class_sizes)
    log_chance = gammaln(sizes + 1).sum() - gammaln(sizes.sum() + 1)
    log_ways = len(by_class) * np.log(len(sizes))  # to give each class one of the values
    return bool(log_chance + log_ways + np.log(n_columns) < np.log(LEVEL))


def find_label_copies(X: Data, y: np.ndarray) -> np.ndarray:
    """The columns that vary, and yet have one value in each class, gaps aside: the label, or a dummy of it."""
    (n, p), class_sizes = X.shape, np.bincount(y)
    columns = np.flatnonzero(2 * nonzeros_by_column(X) >= class_sizes.min()) if is_sparse(X) else np.arange(p)
    values, seen = np.full((len(class_sizes), len(columns)), np.nan), np.zeros((len(class_sizes), len(columns)))
    # A few rows rule out nearly every column. In a sorted sheet they must come from all over it.
    order = np.random.default_rng(0).permutation(n)
    for rows in np.array_split(order, -(-n // ROWS_AT_ONCE)):
        block = dense(X[rows][:, columns]) if is_sparse(X) else X[np.ix_(rows, columns)]
        possible = np.ones(len(columns), bool)
        for k in np.unique(y[rows]):
            own = block[y[rows] == k]
            values[k] = np.where(np.isnan(values[k]), np.fmax.reduce(own), values[k])
            possible &= ((own == values[k]) | np.isnan(own)).all(axis=0)
            seen[k] += np.count_nonzero(~np.isnan(own), axis=0)
        columns, values, seen = columns[possible], values[:, possible], seen[:, possible]
        if not len(columns):
            return columns
    varying = np.flatnonzero(values.max(axis=0) > values.min(axis=0))
    return columns[[j for j in varying if _is_beyond_chance(values[:, j], seen[:, j], p)]]
