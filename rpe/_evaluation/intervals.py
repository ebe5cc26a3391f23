"""95 % intervals for cross-validated measures.

The variance comes from the jackknife, which leaves out each whole group in turn. That alone gives intervals that are
too narrow, for two reasons.

- Held-out predictions are not independent. Each group also trains the fits that test the others, so a chance likeness
  between two groups counts twice. On noise, that doubles a linear classifier's variance. Also, the fit on all rows
  differs from the fits that were tested: with unstable feature selection, a doubled variance covers under 90 % in
  simulation. So the variance is tripled.
- A small study may contain no failure, and its variance is then zero. So one imagined group is added, with an extreme
  result. Proportions then get Wilson's interval and losses a gamma interval, both of which are skewed near a limit.

benchmarks/intervals.py measures how often the intervals hold the truth.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from rpe._evaluation.estimate import Estimate
from rpe._evaluation.held_out import Predictions

UPPER_LEVEL = 0.975
#: See above. With 2, intervals miss too often when feature selection is unstable. With more, all are needlessly wide.
VARIANCE_FACTOR = 3

#: With more groups than this, several are left out at a time. A higher limit is slower, and gives a steadier variance.
MOST_RESAMPLES = 200


def variance_of(measure: Callable[[np.ndarray], np.ndarray | float], held_out: Predictions) -> np.ndarray:
    """The tripled jackknife variance of a function of the entries' weights. NaN if it needs one particular group."""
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


def for_proportion(value: float, variance: float, n_groups: float, most_trials: float = np.inf) -> Estimate:
    """Wilson's interval, for the number of independent trials that would have this variance, up to `most_trials`."""
    if np.isnan(variance):
        return Estimate(float(value), 0.0, 1.0)
    # The imagined group lies half the range from the mean. With no error at all, this makes each group one trial.
    n_trials = (value * (1 - value) + 0.25 / n_groups) / (variance + 0.25 / n_groups**2)
    pull = _student(n_groups) ** 2 / min(n_trials, most_trials)
    centre = (value + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return Estimate(float(value), float(np.clip(centre - reach, 0, value)), float(np.clip(centre + reach, value, 1)))


def for_loss(value: float, variance: float, n_groups: float, worst: float) -> Estimate:
    """Quantiles of gamma distributions. For the upper end, the imagined group has the loss `worst`."""
    variance *= (_student(n_groups) / special.ndtri(UPPER_LEVEL)) ** 2
    added = worst / n_groups
    low = _gamma_quantile(value, variance, 1 - UPPER_LEVEL) if value > 0 and variance > 0 else value
    high = _gamma_quantile(value + added, variance + added**2, UPPER_LEVEL)
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def for_difference(value: float, variance: float, n_groups: float, worst: float) -> Estimate:
    """Student's interval. Two groups are imagined, one on which each classifier wins by `worst`."""
    reach = np.inf if np.isnan(variance) else _student(n_groups) * np.sqrt(variance + 2 * (worst / n_groups) ** 2)
    return Estimate(float(value), float(value - reach), float(value + reach))


def _student(n_groups: float) -> float:
    return special.stdtrit(max(n_groups - 1, 1), UPPER_LEVEL)


def _gamma_quantile(mean: float, variance: float, level: float) -> float:
    return special.gammaincinv(mean**2 / variance, level) * variance / mean
