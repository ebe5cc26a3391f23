"""Each measure of the held-out predictions, with its interval."""

import math

import numpy as np
from scipy.stats import hmean

from rpe._evaluation.auc import Area
from rpe._evaluation.held_out import HeldOut
from rpe._evaluation.intervals import effective_groups, for_loss, for_share, variance_of
from rpe._evaluation.result import Estimate

#: Probabilities are kept this far from 0 and 1, as in scikit-learn's log loss.
TINY = np.finfo(float).eps


def accuracy(held_out: HeldOut) -> Estimate:
    value, variance = _mean_of(held_out.predicted == held_out.truth, held_out)
    return for_share(value, variance, effective_groups(held_out.groups, held_out.weights))


def recalls(held_out: HeldOut) -> list[Estimate]:
    values = _recalls(held_out, held_out.weights)
    variances = variance_of(lambda weights: _recalls(held_out, weights), held_out)
    return [for_share(*each) for each in zip(values, variances, _groups_by_class(held_out))]


def balanced_accuracy(held_out: HeldOut, recalls: list[Estimate]) -> Estimate:
    """The wider of two intervals at each end.

    The jackknife sees recalls that move together, but takes a rare class that is always missed for a certainty.
    Adding the squared margins of the recalls does the reverse.
    """
    value = sum(each.value for each in recalls) / len(recalls)
    variance = variance_of(lambda weights: _recalls(held_out, weights).mean(), held_out)
    together = for_share(value, float(variance), _balanced_groups(held_out))
    below = math.hypot(*(each.value - each.low for each in recalls)) / len(recalls)
    above = math.hypot(*(each.high - each.value for each in recalls)) / len(recalls)
    return Estimate(value, min(together.low, value - below), max(together.high, value + above))


def auc(held_out: HeldOut) -> Estimate | None:
    if held_out.scores is None:
        return None
    area = Area(held_out, held_out.scores)
    return for_share(area(held_out.weights), float(variance_of(area, held_out)), _balanced_groups(held_out))


def log_loss(held_out: HeldOut) -> Estimate | None:
    if held_out.probabilities is None:
        return None
    of_truth = held_out.probabilities[np.arange(len(held_out.truth)), held_out.truth].clip(TINY, 1 - TINY)
    losses, weights = -np.log(of_truth), held_out.weights
    groups = np.unique(held_out.groups, return_inverse=True)[1]
    worst_group = (np.bincount(groups, weights * losses) / np.bincount(groups, weights)).max()
    # If nothing went wrong, imagine that the least confident prediction had.
    worst = max(worst_group, -np.log1p(-of_truth.min()))
    return for_loss(*_mean_of(losses, held_out), effective_groups(groups, weights), worst)


def permutation_statistic(held_out: HeldOut) -> float:
    """The AUC, or without scores the balanced accuracy."""
    if held_out.scores is None:
        return float(_recalls(held_out, held_out.weights).mean())
    return Area(held_out, held_out.scores)(held_out.weights)


def _mean_of(values: np.ndarray, held_out: HeldOut) -> tuple[float, float]:
    """The mean over rows, and its variance."""

    def mean(weights: np.ndarray) -> float:
        return float((values * weights).sum() / weights.sum())

    return mean(held_out.weights), float(variance_of(mean, held_out))


def _recalls(held_out: HeldOut, weights: np.ndarray) -> np.ndarray:
    confusion = held_out.confusion(weights)
    return confusion.diagonal() / confusion.sum(axis=1)


def _groups_by_class(held_out: HeldOut) -> list[float]:
    weights = held_out.weights
    return [effective_groups(held_out.groups, weights * (held_out.truth == k)) for k in range(held_out.n_classes)]


def _balanced_groups(held_out: HeldOut) -> float:
    """How many groups a mean over classes rests on. The rarest class decides most of it."""
    return min(held_out.n_classes * hmean(_groups_by_class(held_out)), len(np.unique(held_out.groups)))
