"""A model as a yes-or-no test: a row is positive if its probability of one class reaches a threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rpe._evaluation.estimate import UNDEFINED, Estimate
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.intervals import for_weighted_difference, least_ratio
from rpe._evaluation.jackknife import Jackknife, correlation
from rpe._evaluation.metrics import proportion
from rpe._evaluation.printing import as_table
from rpe._evaluation.stored import Stored
from rpe._inputs.cells import some
from rpe._sklearn import arguments

#: The measures at a threshold, and how they are printed.
THRESHOLD_MEASURES = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
    "net_benefit": "net benefit",
}


@dataclass(frozen=True, repr=False, kw_only=True)
class OperatingPoint(Stored):
    """What `Evaluation.at` returns. It prints as a table."""

    __module__ = "rpe"

    threshold: float
    label: Any
    prevalence: float | None
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    net_benefit: Estimate

    def __repr__(self) -> str:
        title = f"Positive if the probability of {self.label} is at least {self.threshold:g}"
        title += "" if self.prevalence is None else f", at a prevalence of {self.prevalence:g}"
        lines = {printed: getattr(self, name) for name, printed in THRESHOLD_MEASURES.items()}
        return as_table(title, {"": "value (95 % interval)", **lines})


def class_number(classes: np.ndarray, label: Any) -> int:
    """By default, the second of two classes."""
    labels = classes.tolist()
    if label is None and len(labels) == 2:
        return 1
    if isinstance(label, np.datetime64 | np.timedelta64) and classes.dtype.kind == label.dtype.kind:
        label = label.astype(classes.dtype).item()
    if np.ndim(label) or label not in labels:
        arguments.refuse("label", label, f"one of the classes, which are {some(labels)}")
    return labels.index(label)


def measure_at(
    held_out: Predictions, classes: np.ndarray, threshold: float, label: Any, prevalence: float | None
) -> OperatingPoint:
    if held_out.probabilities is None:
        raise ValueError("A threshold needs a classifier with predict_proba. recall has the sensitivity of its labels.")
    if not arguments.is_number(threshold) or not 0 <= threshold <= 1:
        arguments.refuse("threshold", threshold, "a probability from 0 to 1")
    k, jackknife = class_number(classes, label), Jackknife(held_out)
    called, positive = held_out.probabilities[:, k] >= threshold, held_out.truth == k
    if prevalence is None:
        ppv, npv = proportion(jackknife, positive, called), proportion(jackknife, ~positive, ~called)
    else:
        prevalence = arguments.fraction("prevalence", prevalence, whole=False)
        ppv = _predictive_value(jackknife, called, positive, prevalence)
        npv = _predictive_value(jackknife, ~called, ~positive, 1 - prevalence)
    net_benefit = UNDEFINED
    if threshold < 1:  # at 1, a false positive costs infinitely much
        net_benefit = _net_benefit(jackknife, called, positive, threshold / (1 - threshold), prevalence)
    return OperatingPoint(
        threshold=float(threshold),
        label=classes.tolist()[k],
        prevalence=prevalence,
        sensitivity=proportion(jackknife, called, positive),
        specificity=proportion(jackknife, ~called, ~positive),
        ppv=ppv,
        npv=npv,
        net_benefit=net_benefit,
    )


def _rates(jackknife: Jackknife, *rates: tuple[np.ndarray, np.ndarray | None]) -> tuple[Estimate, Estimate, float]:
    """Two proportions, each given as (which entries count, among which), and their correlation."""
    first, second = (proportion(jackknife, *rate) for rate in rates)
    return first, second, correlation(*(jackknife.means(*rate) for rate in rates))


def _predictive_value(jackknife: Jackknife, called: np.ndarray, positive: np.ndarray, prevalence: float) -> Estimate:
    """By Bayes' rule: the odds of the prevalence, times the likelihood ratio of a call."""
    if not called.any() or positive.all() or not positive.any():
        return UNDEFINED
    hits, alarms, together = _rates(jackknife, (called, positive), (called, ~positive))
    odds = prevalence / (1 - prevalence)
    value = odds * hits.value / (odds * hits.value + alarms.value)
    least, least_inverse = least_ratio(hits, alarms, together), least_ratio(alarms, hits, together)
    return Estimate(value, min(odds * least / (odds * least + 1), value), max(odds / (odds + least_inverse), value))


def _net_benefit(
    jackknife: Jackknife, called: np.ndarray, positive: np.ndarray, odds: float, prevalence: float | None
) -> Estimate:
    """True positives less `odds` times the false ones, over the number of rows. `odds` are those of the threshold."""
    if prevalence is None:
        rates = _rates(jackknife, (called & positive, None), (called & ~positive, None))
        return for_weighted_difference(*rates, 1, odds)
    rates = _rates(jackknife, (called, positive), (called, ~positive))
    return for_weighted_difference(*rates, prevalence, (1 - prevalence) * odds)


def net_benefits(held_out: Predictions, risks: np.ndarray, k: int, thresholds: np.ndarray) -> np.ndarray:
    """The net benefit at each of many rising thresholds, without intervals."""
    n_reached, weights = np.searchsorted(thresholds, risks, side="right"), held_out.weights
    hits, alarms = (
        np.bincount(n_reached, weights * side, len(thresholds) + 1)[:0:-1].cumsum()[::-1] / weights.sum()
        for side in (held_out.truth == k, held_out.truth != k)
    )
    return hits - alarms * thresholds / (1 - thresholds)
