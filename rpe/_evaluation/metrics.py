"""Each measure of the held-out predictions, with its interval."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import hmean

from rpe._evaluation.auc import Area
from rpe._evaluation.estimate import Estimate
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.intervals import effective_groups, for_loss, for_proportion, variance_of
from rpe._evaluation.precision import AveragePrecision

#: Probabilities are kept this far from 0 and 1, as in scikit-learn's log loss.
TINY = np.finfo(float).eps

#: The jackknife cannot see how a class of two or three groups varies, so the AUC is never taken to be
#: surer than this many trials for each group of the rarer class after the first. With more, the interval for a class
#: of three misses too often. With fewer, the intervals of clear results are needlessly wide.
TRIALS_PER_GROUP = 2


def accuracy(held_out: Predictions) -> Estimate:
    mean, n_groups = mean_of(held_out.predicted == held_out.truth), effective_groups(held_out.groups, held_out.weights)
    return for_proportion(mean(held_out.weights), float(variance_of(mean, held_out)), n_groups)


def recalls(held_out: Predictions) -> list[Estimate]:
    values = held_out.recalls(held_out.weights)
    variances = variance_of(held_out.recalls, held_out)
    return [for_proportion(*each) for each in zip(values, variances, _groups_by_class(held_out))]


def balanced_accuracy(held_out: Predictions, recalls: list[Estimate]) -> Estimate:
    """The wider of two intervals at each end.

    The jackknife allows for recalls that vary together, but gives no variance to a rare class that is always missed.
    Combining the margins of the recalls' own intervals allows for that class, but treats the recalls as independent.
    """
    value = sum(each.value for each in recalls) / len(recalls)
    variance = variance_of(lambda weights: held_out.recalls(weights).mean(), held_out)
    together = for_proportion(value, float(variance), balanced_groups(held_out))
    below = math.hypot(*(each.value - each.low for each in recalls)) / len(recalls)
    above = math.hypot(*(each.high - each.value for each in recalls)) / len(recalls)
    return Estimate(value, min(together.low, value - below), max(together.high, value + above))


def auc(held_out: Predictions, only_class: int | None = None) -> Estimate | None:
    """The mean over the classes of each one's AUC against the rest, or that of one class."""
    if held_out.scores is None:
        return None
    area = Area(held_out, held_out.scores, only_class)
    if only_class is not None:  # its interval is that of a study with two classes
        held_out = replace(held_out, truth=(held_out.truth == only_class).astype(int), n_classes=2)
    sizes = _groups_by_class(held_out)
    # With more than two classes, the rarest is only one term of a mean.
    others = np.maximum(np.array(sizes) - 1, 0.5)
    most_trials = TRIALS_PER_GROUP * (others.min() if len(sizes) == 2 else len(sizes) * hmean(others))
    variance = float(variance_of(area, held_out))
    return for_proportion(area(held_out.weights), variance, balanced_groups(held_out), most_trials)


def average_precisions(held_out: Predictions) -> list[Estimate] | None:
    """One for each class, against the rest."""
    if held_out.scores is None:
        return None
    weights, estimates = held_out.weights, []
    for k in range(held_out.n_classes):
        positive = held_out.truth == k
        measure = AveragePrecision(held_out.scores[:, k], positive)
        variance = float(variance_of(measure, held_out))
        n_groups = effective_groups(held_out.groups, weights * positive)
        estimates.append(for_proportion(measure(weights), variance, n_groups, n_groups))
    return estimates


def log_loss(held_out: Predictions) -> Estimate | None:
    if held_out.probabilities is None:
        return None
    each, weights = losses(held_out, held_out.probabilities), held_out.weights
    # The imagined group is as bad as the worst real one or, if that is worse, as the least confident prediction would
    # have been had it been wrong.
    worst = max(group_means(each, held_out).max(), -np.log1p(-np.exp(-each.max())))
    mean = mean_of(each)
    return for_loss(
        mean(weights), float(variance_of(mean, held_out)), effective_groups(held_out.groups, weights), worst
    )


def losses(held_out: Predictions, probabilities: np.ndarray) -> np.ndarray:
    """Each entry's log loss."""
    return -np.log(probabilities[np.arange(len(held_out.truth)), held_out.truth].clip(TINY, 1 - TINY))


def permutation_statistic(held_out: Predictions) -> float:
    """The AUC, or without scores the balanced accuracy."""
    if held_out.scores is None:
        return float(held_out.recalls(held_out.weights).mean())
    return Area(held_out, held_out.scores)(held_out.weights)


def mean_of(values: np.ndarray) -> Callable[[np.ndarray], float]:
    """The mean of one value for each entry, as a function of the entries' weights."""
    return lambda weights: float((values * weights).sum() / weights.sum())


def group_means(values: np.ndarray, held_out: Predictions) -> np.ndarray:
    groups, weights = np.unique(held_out.groups, return_inverse=True)[1], held_out.weights
    return np.bincount(groups, weights * values) / np.bincount(groups, weights)


def _groups_by_class(held_out: Predictions) -> list[float]:
    weights = held_out.weights
    return [effective_groups(held_out.groups, weights * (held_out.truth == k)) for k in range(held_out.n_classes)]


def balanced_groups(held_out: Predictions) -> float:
    """The effective number of groups behind a mean over classes. It depends mostly on the rarest class."""
    return min(held_out.n_classes * hmean(_groups_by_class(held_out)), len(np.unique(held_out.groups)))


def _by_label(labels: list[Any], estimates: list[Estimate] | None) -> dict[Any, Estimate] | None:
    return None if estimates is None else dict(zip(labels, estimates))


#: The attributes of an `Evaluation` that follow from its predictions and labels. A stored one gains any that it lacks.
MEASURES: dict[str, Callable[[Predictions, list[Any]], Any]] = {
    "accuracy": lambda held_out, _: accuracy(held_out),
    "balanced_accuracy": lambda held_out, _: balanced_accuracy(held_out, recalls(held_out)),
    "auc": lambda held_out, _: auc(held_out),
    "log_loss": lambda held_out, _: log_loss(held_out),
    "recall": lambda held_out, labels: _by_label(labels, recalls(held_out)),
    "average_precision": lambda held_out, labels: _by_label(labels, average_precisions(held_out)),
}
