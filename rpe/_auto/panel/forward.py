"""Chooses columns one at a time, each for what it adds to a shrunken linear discriminant.

Two classes at a Mahalanobis distance d are confused with a chance of at most exp(-d ** 2 / 8) (Bhattacharyya's bound).
Each step takes the column that most lowers the sum of that bound over the pairs of classes, so a pair that is already
told apart gets no more columns. A column adds to d ** 2 the square of its difference in class means over its variance,
both given the columns before it. One step of a Cholesky factorisation keeps those up to date.

Few rows give noisy correlations and variances, which a greedy search would exploit. So both are shrunk.
"""

from typing import NamedTuple

import numpy as np

from rpe._core.common.algebra import matmul, row_dots
from rpe._inputs.table import evenly_spaced
from rpe._parallel import check_stop
from rpe._scoring.scaling import Scaling

#: The fraction of rows beyond each bound at which a column is clipped. More tames outliers, but flattens real tails.
TAIL = 0.05
#: How many times over the sampling variance of a correlation is counted, since the search tries hundreds. More shrinks
#: correlations further, which is steadier on few rows, and more often takes two columns that say the same.
CAUTION = 12
#: At full shrinkage, this fraction of a column's total variance is added to that within the classes. More keeps a
#: column from winning by a variance that is small by luck, and undervalues one that separates the classes cleanly.
ADDED_VARIANCE = 0.5
#: The columns whose correlations set the shrinkage, and the pairs of classes that a step weighs. More only cost time.
N_SURVEYED, MOST_PAIRS = 64, 120
#: Beyond this many steps the other columns are taken at once, by what each would add alone. Steps cost their square.
MOST_STEPS = 100


class Spread(NamedTuple):
    """Of standardised columns."""

    means: np.ndarray  # [class, column]
    residuals: np.ndarray  # [column, row], weighted so that their products are the covariances within the classes


def _clipped(rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Within each column's usual range, which takes in every class's median, since a rare class may lie in a tail."""
    ordered, beyond = np.sort(rows, axis=0), round(TAIL * (len(rows) - 1))
    medians = np.array([np.sort(rows[y == k], axis=0)[count // 2] for k, count in enumerate(np.bincount(y))])
    lower = np.minimum(ordered[beyond], medians.min(axis=0))
    upper = np.maximum(ordered[-1 - beyond], medians.max(axis=0))
    # A column that nearly always has one value is informative only in its exceptions, so those are kept.
    return np.where(lower < upper, rows.clip(lower, upper), rows)


def _distinct(Z: np.ndarray) -> np.ndarray:
    """The standardised columns [column, row] that vary, and are no copy of an earlier one in other units."""
    fingerprints = np.abs(row_dots(Z, np.random.default_rng(0).standard_normal((2, Z.shape[1])))).round(7)
    firsts = np.sort(np.unique(fingerprints[:, 0] + 1j * fingerprints[:, 1], return_index=True)[1])
    return firsts[fingerprints[firsts].any(axis=1)]


def _spread(Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Spread:
    totals = np.bincount(y, weights)
    means = row_dots(Z, np.ascontiguousarray(np.eye(len(totals))[:, y] * weights / totals[:, None]))
    freedom = max(weights.sum() - len(totals), 1)
    return Spread(means.T.copy(), np.ascontiguousarray((Z - means.take(y, axis=1)) * np.sqrt(weights / freedom)))


def _shrinkage(residuals: np.ndarray, n: float) -> float:
    """From 0 to 1: the noise in the correlations, beside their size. It is small for spectra, and for many rows."""
    some = residuals[evenly_spaced(len(residuals), N_SURVEYED)]
    some = some / np.sqrt(np.square(some).sum(axis=1, keepdims=True) + 1e-12)
    squares = np.square(matmul(some, some.T)[np.triu_indices(len(some), 1)])
    noise = CAUTION * np.square(1 - squares).sum() / n
    return float(np.clip(noise / (noise + squares.sum() + 1e-300), 1e-6, 1))


class Search:
    """The state of a forward selection."""

    def __init__(self, spread: Spread, priors: np.ndarray, shrinkage: float) -> None:
        self.means, self.residuals, self.shrinkage = spread.means, spread.residuals, shrinkage
        self.variances = np.einsum("ji,ji->j", self.residuals, self.residuals) + ADDED_VARIANCE * shrinkage
        self.factor = np.empty((0, len(self.variances)))
        # Shuffled, so that where there are too many to weigh, ties do not favour the first classes.
        self.pairs = np.random.default_rng(0).permutation(np.column_stack(np.triu_indices(len(priors), 1)))
        self.log_bounds = np.log(np.maximum(priors, 1e-12))[self.pairs].sum(axis=1) / 2
        self.chosen: list[int] = []

    def losses(self) -> np.ndarray:
        """For each column, the sum of the bounds if it were taken next, up to a common factor."""
        worst = np.argsort(-self.log_bounds, kind="stable")[:MOST_PAIRS]
        one, other = self.pairs[worst].T
        logs = self.log_bounds[worst, None] - np.square(self.means[one] - self.means[other]) / (8 * self.variances)
        largest = logs.max(axis=0)
        losses = largest + np.log(np.exp(logs - largest).sum(axis=0))
        losses[self.chosen] = np.inf
        return losses

    def take(self, j: int) -> None:
        root = np.sqrt(self.variances[j])
        covariances = (1 - self.shrinkage) * row_dots(self.residuals, self.residuals[j : j + 1])[:, 0]
        column = (covariances - np.einsum("t,tj->j", self.factor[:, j], self.factor)) / root
        means = self.means[:, j] / root
        self.log_bounds -= np.square(means[self.pairs[:, 0]] - means[self.pairs[:, 1]]) / 8
        self.means = self.means - means[:, None] * column
        self.variances = np.maximum(self.variances - np.square(column), 1e-12)
        self.factor = np.vstack([self.factor, column])
        self.chosen.append(j)


def choose_forward(rows: np.ndarray, y: np.ndarray, weights: np.ndarray, priors: np.ndarray, count: int) -> np.ndarray:
    """At most `count` columns of dense rows without gaps, in the order in which they were taken.

    A row of weight 1 counts as one observation. No class number is skipped.
    """
    clipped = np.ascontiguousarray(_clipped(rows, y))
    Z = np.ascontiguousarray(Scaling.of(clipped, standardise=True).apply(clipped).T)
    if len(usable := _distinct(Z)) <= count:
        return usable
    spread = _spread(Z[usable], y, weights)
    search = Search(spread, priors, _shrinkage(spread.residuals, weights.sum()))
    for _ in range(min(count - 1, MOST_STEPS)):
        check_stop()
        search.take(int(search.losses().argmin()))
    rest = np.argsort(search.losses(), kind="stable")[: count - len(search.chosen)]
    return usable[np.concatenate([np.array(search.chosen, np.int64), rest])]
