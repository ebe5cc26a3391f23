"""Turns links between related rows into groups that can be held out."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

#: A group with more of a class's rows than this is cut up, since holding it out would leave too little of the class.
#: Less would cut the longer of a class's two recordings.
MOST_OF_A_CLASS = 0.75
#: It is cut into pieces that each hold at most one part in this many of any class: one for each of the usual folds.
N_PIECES = 5


class Links(NamedTuple):
    """Pairs of related rows."""

    one: np.ndarray
    other: np.ndarray
    lengths: np.ndarray  # the shorter, the more closely related


class Linked(NamedTuple):
    groups: np.ndarray  # numbers from 0 up
    were_cut: bool


def _components(one: np.ndarray, other: np.ndarray, n_rows: int) -> np.ndarray:
    graph = sparse.coo_array((np.ones(len(one)), (one.astype(np.int32), other.astype(np.int32))), (n_rows, n_rows))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _within_limits(links: Links, candidates: np.ndarray, y: np.ndarray) -> list[int]:
    """Kruskal's algorithm, which here passes over any link that would make a piece too large."""
    limits = np.maximum(np.bincount(y) // N_PIECES, 1)
    parents, counts, taken = list(range(len(y))), np.eye(len(limits), dtype=np.int32)[y], []

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    for link in candidates[np.argsort(links.lengths[candidates], kind="stable")].tolist():
        one, other = root(int(links.one[link])), root(int(links.other[link]))
        if one != other and (counts[one] + counts[other] <= limits).all():
            parents[other] = one
            counts[one] += counts[other]
            taken.append(link)
    return taken


def link_rows(links: Links, y: np.ndarray) -> Linked:
    """Rows that are linked, however indirectly, share a group. A chain through most of a class is cut into pieces."""
    groups = _components(links.one, links.other, len(y))
    cells, sizes = np.unique(np.column_stack([groups, y]), axis=0, return_counts=True)
    too_large = cells[sizes > np.maximum(MOST_OF_A_CLASS * np.bincount(y)[cells[:, 1]], 1), 0]
    if not len(too_large):
        return Linked(groups, False)
    kept = ~np.isin(groups[links.one], too_large)
    kept[_within_limits(links, np.flatnonzero(~kept), y)] = True
    return Linked(_components(links.one[kept], links.other[kept], len(y)), True)
