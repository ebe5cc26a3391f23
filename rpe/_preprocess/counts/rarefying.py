"""Rarefies rows of counts: drops reads at random, so that a deep sample looks as it would at a lesser depth.

Nothing less hides the depth. Proportions still show it in their zeros, and in how noisy they are.

The result is a function of the row's proportions alone. The size of one read is found from the row, and the random
numbers are a hash of its reads. All is arithmetic on float64 and int64 with loops of fixed length, so another runtime
can repeat it.
"""

from typing import NamedTuple

import numpy as np

from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data

#: One read is the greatest common divisor of this many of a row's least values. With n, about 2**-n of the rows whose
#: values lie far apart have a larger divisor by chance.
N_LEAST = 10
#: Values this close, relative to their size, are equal. It allows for proportions saved with six digits.
TOLERANCE = 1.1e-5
#: The most reads that a row's least value is tried as. Each costs time. If none fits, the row is taken to be so deep
#: that its least value is COUNTLESS reads.
MOST_READS, COUNTLESS = 128, 2.0**30
#: Rounded proportions have no exact divisor. Their least value is one read if at least SINGLETONS columns share it, and
#: the next two are NEARLY two, and three or more, of it. No ratio of counts lies on these irrational bounds.
SINGLETONS, NEARLY = 3, 0.75**0.5
#: Just under a half, so that rounding does not hang on the last bit of a ratio such as 9 / 2.
HALF = 0.5 - 1 / 1009
#: A binomial with a mean under SMALL_MEAN is inverted term by term. Under 1e-8 of it lies beyond N_TERMS.
SMALL_MEAN, N_TERMS = 10, 32
#: The hash works modulo this prime, whose square fits in int64. The multiplier is Park and Miller's.
PRIME, MULTIPLIER = 2**31 - 1, 48271


class Cells(NamedTuple):
    """The positive values of some rows, row by row and from left to right."""

    places: np.ndarray  # a mask of X, or of its stored values
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    n_rows: int

    @classmethod
    def of(cls, X: Data) -> "Cells":
        values = X.data if is_sparse(X) else X
        places = values > 0
        if is_sparse(X):
            rows, columns = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))[places], X.indices[places]
        else:
            rows, columns = np.nonzero(places)
        return cls(places, rows, columns.astype(np.int64), values[places], X.shape[0])

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each row, of one value for each cell."""
        return np.bincount(self.rows, values, self.n_rows)


def _least_values(cells: Cells) -> np.ndarray:
    """[row, N_LEAST]: the distinct ones in order, and then infinity."""
    least, left = np.full((cells.n_rows, N_LEAST), np.inf), cells.values.copy()
    starts = np.flatnonzero(np.diff(cells.rows, prepend=-1))
    for rank in range(N_LEAST):
        least[cells.rows[starts], rank] = np.minimum.reduceat(left, starts)
        left[left <= (least[:, rank] * (1 + TOLERANCE))[cells.rows]] = np.inf
    return least


def _reads_in_least(ratios: np.ndarray) -> np.ndarray:
    """For each row of ratios to the least value, the first multiplier that makes them all whole."""
    reads, unsolved = np.full(len(ratios), COUNTLESS), np.arange(len(ratios))
    for tried in np.arange(1, MOST_READS + 1).reshape(-1, 8):  # in blocks, since most rows need only the first
        multiples = ratios[unsolved, None] * tried[:, None]
        fits = (np.abs(multiples - np.rint(multiples)) <= TOLERANCE * multiples).all(axis=2)
        solved = fits.any(axis=1)
        reads[unsolved[solved]] = tried[fits[solved].argmax(axis=1)]
        if not len(unsolved := unsolved[~solved]):
            break
    return reads


def count_reads(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """The reads in each cell, whatever unit its row is in, and those in each row's least value."""
    least = _least_values(cells)
    with np.errstate(over="ignore", invalid="ignore"):
        # Beyond the cap every ratio is whole, and sums of reads stay finite.
        ratios = np.fmin(least / least[:, :1], 2.0**60)
        multiples = np.minimum(cells.values / least[cells.rows, 0], 2.0**60)
    has_singletons = cells.sums(multiples <= 1 + TOLERANCE) >= SINGLETONS
    has_singletons &= (ratios[:, 1] >= 2 * NEARLY) & (ratios[:, 1] <= 2 / NEARLY) & (ratios[:, 2] >= 3 * NEARLY)
    in_least = np.where(has_singletons, 1, _reads_in_least(ratios))
    return np.floor(multiples * in_least[cells.rows] + HALF), in_least


def _scramble(keys: np.ndarray) -> np.ndarray:
    for _ in range(3):
        keys = (keys % PRIME + MULTIPLIER) ** 2 % PRIME
    return keys


def uniforms(cells: Cells, reads: np.ndarray) -> np.ndarray:
    """One in (0, 1) for each cell. Reads enter to within 6 %, so the last digits of a large count do not matter."""
    by_column, levels = _scramble(cells.columns), np.floor(16 * np.log(reads)).astype(np.int64)
    seeds = np.zeros(cells.n_rows, np.int64)
    np.add.at(seeds, cells.rows, _scramble(by_column + levels))
    return (_scramble(seeds[cells.rows] + by_column) + 0.5) / PRIME


def _by_terms(u: np.ndarray, n: np.ndarray, p: np.ndarray) -> np.ndarray:
    quantiles, cells, term = np.zeros(len(u)), np.arange(len(u)), np.exp(n * np.log1p(-p))
    odds = p / (1 - p)
    for k in range(N_TERMS):
        beyond = np.flatnonzero(u > term)
        if not len(beyond):
            break
        cells, u, n, odds, term = cells[beyond], (u - term)[beyond], n[beyond], odds[beyond], term[beyond]
        quantiles[cells] = k + 1
        term = term * odds * (n - k) / (k + 1)
    return quantiles


def binomial_quantiles(u: np.ndarray, n: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Exact for small means. Others take the Cornish-Fisher expansion, and Tukey's lambda for the normal quantile."""
    rarer = np.minimum(p, 1 - p)
    u, mean = np.where(p > 0.5, 1 - u, u), n * rarer
    z = 4.91 * (u**0.14 - (1 - u) ** 0.14)
    quantiles = np.rint(mean + np.sqrt(mean * (1 - rarer)) * z + (1 - 2 * rarer) * (z * z - 1) / 6)
    small = mean < SMALL_MEAN
    quantiles[small] = _by_terms(u[small], n[small], rarer[small])
    return np.clip(np.where(p > 0.5, n - quantiles, quantiles), 0, n)


def rarefy(X: Data, depths: np.ndarray, least_reads: int) -> None:
    """Leaves about depths[row] reads in each row that has more, in place, and clears cells under `least_reads`."""
    cells = Cells.of(X)
    reads, _ = count_reads(cells)
    kept = (depths / np.maximum(cells.sums(reads), 1))[cells.rows]
    left = binomial_quantiles(uniforms(cells, reads), reads, np.minimum(kept, 1))
    values = np.where(kept < 1, left, cells.values)
    (X.data if is_sparse(X) else X)[cells.places] = np.where(left < least_reads, 0, values)
