"""95 % intervals, from a measure's value and its jackknife variance.

A small study may contain no failure, and its variance is then zero. So one imagined group is added, with an extreme
result. Proportions then get Wilson's interval and losses a gamma interval, both of which are skewed near a limit. A
difference or ratio of two proportions takes the variance of each from the end of its own interval, which keeps the skew
(the method of variance estimates recovery).

benchmarks/intervals.py measures how often the intervals hold the truth.
"""

import math

import numpy as np
from scipy import special

from rpe._evaluation.estimate import UNDEFINED, Estimate

UPPER_LEVEL = 0.975


def for_proportion(value: float, variance: float, n_groups: float, most_trials: float = np.inf) -> Estimate:
    """Wilson's interval, for the number of independent trials that would have this variance, up to `most_trials`."""
    if np.isnan(variance):
        return UNDEFINED if np.isnan(value) else Estimate(float(value), 0.0, 1.0)
    # The imagined group lies half the range from the mean. With no error at all, this makes each group one trial.
    n_trials = (value * (1 - value) + 0.25 / n_groups) / (variance + 0.25 / n_groups**2)
    pull = _student(n_groups) ** 2 / min(n_trials, most_trials)
    centre = (value + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return Estimate(float(value), float(np.clip(centre - reach, 0, value)), float(np.clip(centre + reach, value, 1)))


def for_loss(value: float, variance: float, n_groups: float, worst: float) -> Estimate:
    """Quantiles of gamma distributions. For the upper end, the imagined group has the loss `worst`."""
    if np.isnan(variance):
        return Estimate(float(value), 0.0, math.inf)
    variance *= (_student(n_groups) / special.ndtri(UPPER_LEVEL)) ** 2
    added = worst / n_groups
    low = _gamma_quantile(value, variance, 1 - UPPER_LEVEL) if value > 0 and variance > 0 else value
    high = _gamma_quantile(value + added, variance + added**2, UPPER_LEVEL)
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def for_difference(value: float, variance: float, n_groups: float, worst: float) -> Estimate:
    """Student's interval. Two groups are imagined, one on which each classifier wins by `worst`."""
    reach = np.inf if np.isnan(variance) else _student(n_groups) * np.sqrt(variance + 2 * (worst / n_groups) ** 2)
    return Estimate(float(value), float(value - reach), float(value + reach))


def for_weighted_difference(first: Estimate, second: Estimate, correlation: float, a: float, b: float) -> Estimate:
    """Of ``a * first - b * second``, where neither weight is negative."""

    def reach(one: float, other: float) -> float:
        return math.sqrt(abs(one**2 + other**2 - 2 * correlation * one * other))

    value = a * first.value - b * second.value
    below = reach(a * (first.value - first.low), b * (second.high - second.value))
    above = reach(a * (first.high - first.value), b * (second.value - second.low))
    return Estimate(value, value - below, value + above)


def least_ratio(first: Estimate, second: Estimate, correlation: float) -> float:
    """The low end of the interval of ``first / second``: the r at which that of ``first - r * second`` starts at 0."""
    down, up = first.value - first.low, second.high - second.value
    a, b, c = second.value**2 - up**2, first.value * second.value - correlation * down * up, first.value**2 - down**2
    below = b + math.sqrt(max(b**2 - a * c, 0))
    return c / below if below > 0 else 0.0


def _student(n_groups: float) -> float:
    return special.stdtrit(max(n_groups - 1, 1), UPPER_LEVEL)


def _gamma_quantile(mean: float, variance: float, level: float) -> float:
    return special.gammaincinv(mean**2 / variance, level) * variance / mean
