"""Each column's mean, standard deviation and least value, with gaps left out, taken a few rows at a time."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from rpe._core.common.moments import moments
from rpe._inputs.table import Data, dense_columns

#: Values that are copied at a time. More cost memory, and fewer cost Python calls.
CHUNK_VALUES = 2**19


class Moments(NamedTuple):
    """A column without values has zeros. One that never varies has a deviation of exactly zero."""

    counts: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray  # the root of the mean square, not of the sum over counts - 1
    least: np.ndarray  # infinity without values
    n_least: np.ndarray  # how many values equal it

    def weighted(self, weight: float) -> "Moments":
        """As if each row were `weight` rows."""
        return self._replace(counts=weight * self.counts, n_least=weight * self.n_least)

    def merged(self, other: "Moments") -> "Moments":
        """Those of both sets of rows. Nothing is squared, so nothing overflows."""
        counts = self.counts + other.counts
        own, others = (each.counts / np.where(counts > 0, counts, 1) for each in (self, other))
        half_gap = other.mean / 2 - self.mean / 2
        within = np.hypot(np.sqrt(own) * self.deviation, np.sqrt(others) * other.deviation)
        between = 2 * np.sqrt(own * others) * half_gap
        least = np.minimum(self.least, other.least)
        n_least = self.n_least * (self.least == least) + other.n_least * (other.least == least)
        return Moments(counts, 2 * (self.mean / 2 + others * half_gap), np.hypot(within, between), least, n_least)


def _of_chunk(rows: np.ndarray) -> Moments:
    (mean, deviation, counts), least = moments(rows), np.fmin.reduce(rows, initial=np.inf)
    return Moments(counts, mean, deviation, least, np.count_nonzero(rows == least, axis=0))


def in_chunks(rows: np.ndarray, n_columns: int) -> Iterator[np.ndarray]:
    size = max(1, CHUNK_VALUES // n_columns)
    return (rows[first : first + size] for first in range(0, len(rows), size))


def merge(parts: Iterable[Moments]) -> Moments:
    return reduce(Moments.merged, parts)


def moments_of(X: Data, rows: np.ndarray, columns: np.ndarray | None = None) -> Moments:
    """Of some of X's rows, and of some columns or all. Dense and sparse X give the same bits."""
    width = X.shape[1] if columns is None else len(columns)
    if not len(rows):
        zeros = np.zeros(width)
        return Moments(zeros, zeros, zeros, zeros + np.inf, zeros)
    chunks = (X[each] for each in in_chunks(rows, width))
    return merge(_of_chunk(dense_columns(each, columns)) for each in chunks)


def weighted_moments(X: Data, rows: np.ndarray, weights: np.ndarray | None) -> Moments:
    """For one weight a row, among which few differ."""
    if weights is None:
        return moments_of(X, rows)
    return merge(moments_of(X, rows[weights == each]).weighted(each) for each in np.unique(weights))
