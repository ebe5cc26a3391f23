"""Sets the guard's bounds so far beyond the training rows that a sound row, however extreme, is within them."""

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._core.typicality.extent import extents
from rpe._fit.data import Training
from rpe._models.guard import Guard

#: A bound is at least this factor beyond all but the most extreme 1 % of the rows, which may be broken themselves.
MARGIN = 3.0
#: It is also this many times as far from each class's median as the class's 5 % tail is, in logarithms. For a normal
#: tail that is 6.6 standard deviations. It leaves wide room where sound rows differ greatly in size.
REACH = 4.0
#: A sound row of fewer columns than this can hold one value throughout, by chance.
LEAST_FOR_SPREAD = 10
TINY, HUGE = np.finfo(float).tiny, np.finfo(float).max


def _upper_bound(logs: np.ndarray, y: np.ndarray) -> float:
    """The quantiles are values of rows, and never the highest, so one wild row does not move the bound."""

    def quantile(ordered: np.ndarray, level: float) -> float:
        return ordered[int(level * (len(ordered) - 1))]

    by_class = np.split(logs[np.lexsort((logs, y))], np.cumsum(np.bincount(y))[:-1])
    tails = [(quantile(own, 0.5), quantile(own, 0.95)) for own in by_class]
    reaches = [median + max(REACH * (tail - median), np.log(MARGIN)) for median, tail in tails]
    return max(*reaches, quantile(np.sort(logs), 0.99) + np.log(MARGIN))


def _bound(values: np.ndarray, y: np.ndarray, side: int) -> float:
    """Above the values if `side` is 1, and below them if it is -1. Where zero is usual, the lower bound is zero."""
    with np.errstate(over="ignore"):
        bound = np.exp(side * _upper_bound(side * np.log(np.maximum(values, TINY)), y))
    return float(min(bound, HUGE)) if bound > TINY else 0.0


def fit_guard(data: Training) -> Guard:
    length = data.layout.length if data.layout else data.X.shape[1]
    sizes, spreads = extents(Matrix(data.X), length)
    return Guard(
        length=length,
        least_size=_bound(sizes, data.y, -1),
        most_size=_bound(sizes, data.y, 1),
        least_spread=_bound(spreads, data.y, -1) if length >= LEAST_FOR_SPREAD else 0.0,
        log_priors=np.log(np.maximum(data.priors, 1e-300)),
    )
