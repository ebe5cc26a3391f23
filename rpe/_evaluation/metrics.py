"""Each measure of the held-out predictions, with its interval."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import hmean

from rpe._evaluation import calibration
from rpe._evaluation.auc import areas
from rpe._evaluation.calibration import TINY
from rpe._evaluation.estimate import UNDEFINED, Estimate
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.intervals import for_loss, for_proportion
from rpe._evaluation.jackknife import Jackknife, effective_groups
from rpe._evaluation.precision import average_precision

#: The jackknife cannot see how a class of two or three groups varies, so the AUC is never taken to be
#: surer than this many trials for each group of the rarer class after the first. With more, the interval for a class
#: of three misses too often. With fewer, the intervals of clear results are needlessly wide.
TRIALS_PER_GROUP = 2
#: With one fit, that limit eases as the class grows beyond this many groups. Else it would widen ordinary intervals.
FEW_GROUPS = 10


def proportion(jackknife: Jackknife, counted: np.ndarray, among: np.ndarray | None = None) -> Estimate:
    """The share of all entries, or of those `among` some, that are `counted`."""
    shares = jackknife.means(counted, among)
    return for_proportion(shares[0], jackknife.variance(shares), jackknife.n_groups(True if among is None else among))


def accuracy(held_out: Predictions) -> Estimate:
    return proportion(Jackknife(held_out), held_out.is_right)


def recalls(held_out: Predictions) -> list[Estimate]:
    jackknife = Jackknife(held_out)
    return [proportion(jackknife, held_out.is_right, held_out.truth == k) for k in range(held_out.n_classes)]


def mean_recalls(held_out: Predictions, jackknife: Jackknife) -> np.ndarray:
    """The resamples of the balanced accuracy."""
    return np.mean([jackknife.means(held_out.is_right, held_out.truth == k) for k in held_out.present], axis=0)


def balanced_accuracy(held_out: Predictions) -> Estimate:
    """The wider of two intervals at each end.

    The jackknife allows for recalls that vary together, but gives no variance to a rare class that is always missed.
    Combining the margins of the recalls' own intervals allows for that class, but treats the recalls as independent.
    """
    jackknife = Jackknife(held_out)
    each = [proportion(jackknife, held_out.is_right, held_out.truth == k) for k in held_out.present]
    value = sum(recall.value for recall in each) / len(each)
    together = for_proportion(value, jackknife.variance(mean_recalls(held_out, jackknife)), balanced_groups(held_out))
    below = math.hypot(*(recall.value - recall.low for recall in each)) / len(each)
    above = math.hypot(*(recall.high - recall.value for recall in each)) / len(each)
    return Estimate(value, min(together.low, value - below), max(together.high, value + above))


def auc(held_out: Predictions, only_class: int | None = None) -> Estimate | None:
    """The mean over the classes of each one's AUC against the rest, or that of one class."""
    if held_out.scores is None or len(held_out.present) < 2:
        return None
    if only_class is not None and only_class not in held_out.present:
        return UNDEFINED
    jackknife = Jackknife(held_out)
    resamples = areas(held_out, held_out.scores, jackknife, only_class)
    if only_class is not None:  # its interval is that of a study with two classes
        held_out = replace(held_out, truth=(held_out.truth == only_class).astype(int), n_classes=2)
    sizes = _groups_by_class(held_out)
    # With more than two classes, the rarest is only one term of a mean.
    others = np.maximum(np.array(sizes) - 1, 0.5)
    most_trials = TRIALS_PER_GROUP * (others.min() if len(sizes) == 2 else len(sizes) * hmean(others))
    most_trials *= max(1, min(sizes) / FEW_GROUPS) if held_out.has_one_fit else 1
    return for_proportion(resamples[0], jackknife.variance(resamples), balanced_groups(held_out), most_trials)


def average_precisions(held_out: Predictions) -> list[Estimate] | None:
    """One for each class, against the rest."""
    if held_out.scores is None:
        return None
    jackknife, estimates = Jackknife(held_out), []
    for k in range(held_out.n_classes):
        positive = held_out.truth == k
        resamples = average_precision(held_out.scores[:, k], positive, jackknife)
        n_groups = jackknife.n_groups(positive)
        estimates.append(for_proportion(resamples[0], jackknife.variance(resamples), n_groups, n_groups))
    return estimates


def log_loss(held_out: Predictions) -> Estimate | None:
    if held_out.probabilities is None:
        return None
    each, jackknife = log_losses(held_out, held_out.probabilities), Jackknife(held_out)
    # The imagined group is as bad as the worst real one or, if that is worse, as the least confident prediction would
    # have been had it been wrong.
    worst = max(jackknife.group_means(each).max(), -np.log1p(-np.exp(-each.max())))
    means = jackknife.means(each)
    return for_loss(means[0], jackknife.variance(means), jackknife.n_groups(), worst)


def log_losses(held_out: Predictions, probabilities: np.ndarray) -> np.ndarray:
    """One for each entry."""
    return -np.log(probabilities[np.arange(len(held_out.truth)), held_out.truth].clip(TINY, 1 - TINY))


def brier(held_out: Predictions) -> Estimate | None:
    """Its interval is that of a proportion of the worst possible score."""
    if held_out.probabilities is None:
        return None
    worst = 1 if held_out.n_classes == 2 else 2
    share = proportion(Jackknife(held_out), np.minimum(squared_errors(held_out, held_out.probabilities) / worst, 1))
    return Estimate(worst * share.value, worst * share.low, worst * share.high)


def squared_errors(held_out: Predictions, probabilities: np.ndarray) -> np.ndarray:
    """Each entry's, summed over the classes. As in scikit-learn, only one of two classes counts."""
    errors = np.square(probabilities - (held_out.truth[:, None] == np.arange(held_out.n_classes)))
    return errors[:, 1] if held_out.n_classes == 2 else errors.sum(axis=1)


def _of_each_class(
    measure: Callable[[np.ndarray, np.ndarray, Jackknife], Estimate], held_out: Predictions
) -> list[Estimate] | None:
    if held_out.probabilities is None:
        return None
    jackknife = Jackknife(held_out)
    return [measure(risks, held_out.truth == k, jackknife) for k, risks in enumerate(held_out.probabilities.T)]


def permutation_statistic(held_out: Predictions) -> float:
    """The AUC, or without scores the balanced accuracy."""
    if held_out.scores is None:
        return float(mean_recalls(held_out, Jackknife(held_out))[0])
    return float(areas(held_out, held_out.scores, Jackknife(held_out))[0])


def _groups_by_class(held_out: Predictions) -> list[float]:
    weights = held_out.weights
    return [effective_groups(held_out.groups, weights * (held_out.truth == k)) for k in held_out.present]


def balanced_groups(held_out: Predictions) -> float:
    """The effective number of groups behind a mean over classes. It depends mostly on the rarest class."""
    sizes = _groups_by_class(held_out)
    return min(len(sizes) * hmean(sizes), len(np.unique(held_out.groups)))


#: The attributes of an `Evaluation` that follow from its predictions. A list has an estimate for each class.
MEASURES: dict[str, Callable[[Predictions], Any]] = {
    "accuracy": accuracy,
    "balanced_accuracy": balanced_accuracy,
    "auc": auc,
    "log_loss": log_loss,
    "brier": brier,
    "recall": recalls,
    "average_precision": average_precisions,
    "calibration_slope": lambda held_out: _of_each_class(calibration.slope, held_out),
    "observed_over_expected": lambda held_out: _of_each_class(calibration.observed_over_expected, held_out),
    "confusion": lambda held_out: held_out.confusion.round(9),  # three thirds of a row print as 1
}


def measure_all(held_out: Predictions, classes: np.ndarray, known: dict[str, Any] | None = None) -> dict[str, Any]:
    """`MEASURES` by name, and the classes. Those that are `known`, as a stored result's are, stay as they are."""
    found = {name: measure(held_out) for name, measure in MEASURES.items() if name not in (known or ())}
    by_label = {name: dict(zip(classes.tolist(), each)) for name, each in found.items() if isinstance(each, list)}
    return found | by_label | {"classes": classes}
