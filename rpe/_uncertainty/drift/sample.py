"""Sums up the measures of some rows, subject by subject. The training rows and the new ones are treated alike."""

from typing import NamedTuple

import numpy as np

from rpe._core.common.algebra import row_dots
from rpe._inputs.table import evenly_spaced
from rpe._uncertainty.drift.measures import MEASURES, measure

#: Of more rows, a random sample is taken. This many already show a shift of a fifth of a standard deviation.
MOST_ROWS = 1000
#: The columns, and the subjects, on which it is seen how alike rows are. More take longer, and change little.
N_PROBED_COLUMNS, N_PROBED_SUBJECTS = 512, 128
#: Columns are measured in blocks of about this many values, which stay in cache.
BLOCK_VALUES = 2**16
#: Added to each measure's variance, so that rounding in a column that hardly varies is no drift.
LEAST_VARIANCE = 1e-4


class Sample(NamedTuple):
    means: np.ndarray  # [measure, column]
    variances: np.ndarray  # among subjects. Over `size`, they are the variances of `means`.
    size: float  # the effective number of subjects


class Subjects(NamedTuple):
    numbers: np.ndarray  # of each row's subject, from 0 up
    weights: np.ndarray  # of each subject; they sum to 1

    @classmethod
    def of(cls, groups: np.ndarray, are_certain: bool) -> "Subjects":
        """A subject counts once. But inferred groups may be wrong, so they must not move the mean of the rows."""
        _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        return cls(numbers, np.full(len(sizes), 1 / len(sizes)) if are_certain else sizes / sizes.sum())

    def means(self, measures: np.ndarray) -> np.ndarray:
        """[subject, ...], from [row, ...]."""
        if np.array_equal(self.numbers, np.arange(len(self.numbers))):
            return measures
        sizes = np.bincount(self.numbers)
        sums = np.add.reduceat(measures[np.argsort(self.numbers, kind="stable")], np.cumsum(sizes) - sizes)
        return sums / sizes.astype(sums.dtype).reshape(-1, *[1] * (sums.ndim - 1))


def some_rows(n_rows: int, most: int = MOST_ROWS) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:most])


def summarise(values: np.ndarray, centre: np.ndarray, scale: np.ndarray, subjects: Subjects) -> Sample:
    """The variances are the cluster-robust ones, which with equal weights are the usual ones of the subjects' means."""
    (n, p), weights = values.shape, subjects.weights.astype(np.float32)
    means, squares = np.zeros((2, len(MEASURES), p))
    for first in range(0, p, step := max(BLOCK_VALUES // n, 16)):
        block = slice(first, first + step)
        own = subjects.means(measure(values[:, block], centre[block], scale[block]))
        mean = np.einsum("s,skj->kj", weights, own)
        own -= mean
        means[: len(mean), block] = mean
        squares[: len(mean), block] = np.einsum("s,skj->kj", weights * weights, np.square(own, out=own))
    size = 1 / float(np.square(subjects.weights).sum())
    return Sample(means, squares * size * size / max(size - 1, 1e-9), size)


def probe(values: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some of the columns, and their measures."""
    columns = some_rows(len(centre), N_PROBED_COLUMNS)
    return columns, measure(values.take(columns, axis=1), centre[columns], scale[columns]).astype(np.float64)


def squared_distances(measures: np.ndarray) -> np.ndarray:
    """[row, row], between their z-scores."""
    z = np.ascontiguousarray(measures[:, 0])
    products = row_dots(z, z)
    return np.maximum(products.diagonal() + products.diagonal()[:, None] - 2 * products, 0)


def squared_covariances(columns: np.ndarray, measures: np.ndarray, subjects: Subjects, variances: np.ndarray) -> float:
    """Their sum over all pairs of measures, each in units of its `variances`. Correlated columns make it large.

    That is the mean squared product of two subjects. U-centring keeps it unbiased (Szekely and Rizzo, 2014). Scaling
    it up from some `columns` overrates it for independent ones, which is the safe side.
    """
    own = subjects.means(measures)[evenly_spaced(len(subjects.weights), N_PROBED_SUBJECTS)]
    own = (own - own.mean(axis=0)) / np.sqrt(variances[: own.shape[1], columns] + LEAST_VARIANCE)
    n, own = len(own), np.ascontiguousarray(own.reshape(len(own), -1))
    products = row_dots(own, own) * (variances.shape[1] / len(columns))
    if n < 4:  # too few to tell, so the measures are taken to move as one
        return float(products.trace() / max(n - 1, 1)) ** 2
    np.fill_diagonal(products, 0)
    sums = products.sum(axis=1)
    products += sums.sum() / ((n - 1) * (n - 2)) - (sums + sums[:, None]) / (n - 2)
    np.fill_diagonal(products, 0)
    return float(np.square(products).sum() / (n * (n - 3)))
