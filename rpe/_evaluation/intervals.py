"""95 % intervals for cross-validated measures.

The spread comes from the jackknife: leave out each whole group in turn. Taken as it is, that is too narrow twice over.

- Held-out predictions are not independent. Each group also trains the copies that test the others, so a chance likeness
  between two groups counts twice. That doubles the variance of a linear rule with nothing to learn. And the fit
  on all rows is not the fits that were tested: with unstable feature selection, doubling covers under 90 % in
  simulation. So the variance is tripled.
- A small study may hold no example of a failure, and then shows no spread at all. So one imagined group is added, and
  the interval has the skewed shape of a binomial or a gamma law.

benchmarks/intervals.py measures the result.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from rpe._evaluation.held_out import HeldOut
from rpe._evaluation.result import Estimate

UPPER_LEVEL = 0.975
VARIANCE_FACTOR = 3

#: More groups than this are left out several at a time.
MOST_RESAMPLES = 200


def variance_of(measure: Callable[[np.ndarray], np.ndarray | float], held_out: HeldOut) -> np.ndarray:
    """Of a function of the entries' weights. NaN where the measure rests on a single group."""
    groups = np.unique(held_out.groups, return_inverse=True)[1]
    # A fixed shuffle, so that a pattern in the row order cannot line up with the bundles.
    bundles = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % MOST_RESAMPLES
    weights = held_out.weights
    with np.errstate(invalid="ignore"):
        values = np.array([measure(weights * (bundles != left_out)) for left_out in range(bundles.max() + 1)])
    return VARIANCE_FACTOR * (len(values) - 1) * values.var(axis=0)


def effective_groups(groups: np.ndarray, weights: np.ndarray) -> float:
    """Kish's count: the number of equal groups that would be as informative."""
    sizes = np.bincount(groups, weights)
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def for_share(value: float, variance: float, n_groups: float) -> Estimate:
    """Wilson's interval, for the number of independent trials that would have this variance."""
    if np.isnan(variance):
        return Estimate(float(value), 0.0, 1.0)
    # The imagined group lies half the range from the mean. With no error at all, this makes each group one trial.
    n_trials = (value * (1 - value) + 0.25 / n_groups) / (variance + 0.25 / n_groups**2)
    pull = special.stdtrit(max(n_groups - 1, 1), UPPER_LEVEL) ** 2 / n_trials
    centre = (value + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return Estimate(float(value), float(np.clip(centre - reach, 0, value)), float(np.clip(centre + reach, value, 1)))


def for_loss(value: float, variance: float, n_groups: float, worst: float) -> Estimate:
    """Quantiles of gamma laws. For the upper one, the imagined group has the loss `worst`."""
    variance *= (special.stdtrit(max(n_groups - 1, 1), UPPER_LEVEL) / special.ndtri(UPPER_LEVEL)) ** 2
    added = worst / n_groups
    low = _gamma_quantile(value, variance, 1 - UPPER_LEVEL) if value > 0 and variance > 0 else value
    high = _gamma_quantile(value + added, variance + added**2, UPPER_LEVEL)
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def _gamma_quantile(mean: float, variance: float, level: float) -> float:
    return special.gammaincinv(mean**2 / variance, level) * variance / mean
