"""Finds the rows that must be held out together: those that the caller groups, and those that are identical."""

from collections.abc import Hashable, Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data

#: Rows are first told apart by this many of their columns. More take longer, and leave fewer rows to hash whole.
FIRST_COLUMNS = 32
#: If more than this fraction of the sets of identical rows hold several classes, they are no copies. More would allow
#: for mislabelled copies, and drop real observations from a table of few values.
MOST_CONFLICTS = 0.25
#: The most groups that one repeated row may join. More would keep more copies together, and let a blank chain a study.
MOST_SUBJECTS = 2


def _number_in_order(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _key(values: np.ndarray) -> bytes:
    """Equal for equal values: zero has two signs, and NaN many forms."""
    return np.where(np.isnan(values), np.nan, values + 0.0).tobytes()


def _identities(X: Data) -> np.ndarray:
    """One number for each distinct row, in order of first appearance."""
    if is_sparse(X):
        X = X.copy()
        X.eliminate_zeros()
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        return _number_in_order([X.indices[span].tobytes() + _key(X.data[span]) for span in spans])
    few = X[:, :: max(1, X.shape[1] // FIRST_COLUMNS)]
    few = np.where(np.isnan(few), np.nan, few + 0.0)
    numbers = _number_in_order([row.tobytes() for row in few])
    alone = np.bincount(numbers)[numbers] == 1
    if alone.all():
        return numbers
    return _number_in_order(i if alone[i] else blake2b(_key(X[i])).digest() for i in range(len(X)))


def _coincide_by_chance(distinct: Data) -> bool:
    """Whether the columns have so few values that, were they independent, some rows would be equal anyway."""
    m, p = distinct.shape
    expected_pairs = m * m / 2
    columns = distinct.tocsc() if is_sparse(distinct) else distinct
    for j in np.flatnonzero(np.diff(columns.indptr)) if is_sparse(distinct) else range(p):
        values = columns[:, [j]].toarray() if is_sparse(distinct) else columns[:, j]
        expected_pairs *= np.square(np.unique(values, return_counts=True)[1] / m).sum()
        if expected_pairs < 0.999:
            return m == 1
    return True


def find_copies(X: Data, y: np.ndarray) -> np.ndarray | None:
    """A number for each row, shared by identical rows. None if there are no copies.

    A table of a few yes-or-no columns has equal rows that are separate observations. New rows will equal them too,
    so holding them out one at a time is honest, and their numbers are all there is to learn from.
    """
    identities = _identities(X)
    sizes = np.bincount(identities)
    if len(sizes) == len(identities):
        return None
    n_classes = np.bincount(np.unique(np.column_stack([identities, y]), axis=0)[:, 0])
    n_conflicts = np.count_nonzero(n_classes > 1)
    crowded = len(sizes) < len(identities) / 4 and n_conflicts > MOST_CONFLICTS * np.count_nonzero(sizes > 1)
    if crowded or _coincide_by_chance(X[np.unique(identities, return_index=True)[1]]):
        return None
    return identities


def merge_groups(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """Numbers from 0 up, in order of first appearance, shared by rows that either argument links. None if none are."""
    given = [groups for groups in (first, second) if groups is not None]
    if not given:
        return None
    n, given = len(given[0]), [np.unique(groups, return_inverse=True)[1] for groups in given]
    # A graph of the rows and of both sets of groups, with an edge from each row to its groups.
    targets = np.concatenate([groups + n * (1 + i) for i, groups in enumerate(given)]).astype(np.int32)
    sources = np.tile(np.arange(n, dtype=np.int32), len(given))
    graph = sparse.coo_array((np.ones(len(sources)), (sources, targets)), (3 * n, 3 * n))
    merged = np.unique(connected_components(graph, directed=False)[1][:n], return_inverse=True)[1].astype(np.int64)
    return merged if merged.max() < n - 1 else None


def join_copies(groups: np.ndarray | None, copies: np.ndarray | None) -> np.ndarray | None:
    """Copies join the groups that they are in.

    But a row that many subjects share, such as a blank or a control, would chain them all. It becomes a group alone.
    """
    if groups is None or copies is None:
        return merge_groups(groups, copies)
    pairs = np.unique(np.column_stack([copies, groups]), axis=0)
    is_subject = np.isin(pairs[:, 1], groups[np.bincount(pairs[:, 0])[copies] == 1])  # it has a row of its own
    is_common = np.bincount(pairs[:, 0], is_subject) > MOST_SUBJECTS
    return merge_groups(np.where(is_common[copies], groups.max() + 1 + copies, groups), copies)


class Study(NamedTuple):
    """The rows to fit on."""

    X: Data
    y: np.ndarray
    groups: np.ndarray | None
    stands_for: np.ndarray | None = None  # if copies were dropped: the position here of each of the caller's rows


def with_copies_grouped(X: Data, y: np.ndarray, groups: np.ndarray | None) -> Study:
    return Study(X, y, join_copies(groups, find_copies(X, y)))


def without_copies(X: Data, y: np.ndarray, groups: np.ndarray | None) -> Study:
    """A repeated row is kept once for each label that it has, and joins the groups that it was in."""
    copies = find_copies(X, y)
    groups = join_copies(groups, copies)
    if copies is None or groups is None:
        return Study(X, y, groups)
    stands_for = _number_in_order((copies * (y.max() + 1) + y).tolist())
    firsts = np.unique(stands_for, return_index=True)[1]
    return Study(X[firsts], y[firsts], merge_groups(groups[firsts], None), stands_for)
