"""The report's sentences and numbers. A verdict rests on an interval, never on the value alone."""

import math

import numpy as np

from rpe._evaluation.estimate import Estimate
from rpe._evaluation.result import Evaluation
from rpe._evaluation.thresholds import OperatingPoint
from rpe._plot.report.html import Markup, join, tag

#: A class of fewer subjects gets a caution. It is the usual rule of thumb for an external validation.
FEW_SUBJECTS = 100

#: Each measure's title, and how its numbers are written.
MEASURES = {
    "auc": ("AUC", ".3f"),
    "accuracy": ("Accuracy", ".1%"),
    "balanced_accuracy": ("Balanced accuracy", ".1%"),
    "average_precision": ("Average precision", ".3f"),
    "recall": ("Classed correctly", ".1%"),
    "brier": ("Brier score", ".3f"),
    "log_loss": ("Log loss", ".3f"),
    "calibration_slope": ("Calibration slope", ".2f"),
    "observed_over_expected": ("Observed / expected", ".2f"),
    "sensitivity": ("Sensitivity", ".1%"),
    "specificity": ("Specificity", ".1%"),
    "ppv": ("Positive predictive value", ".1%"),
    "npv": ("Negative predictive value", ".1%"),
    "net_benefit": ("Net benefit", ".3f"),
}

MEANINGS = {
    "auc": "How often a sample of the class scores higher than a sample of another. Chance is 0.5, and 1 is perfect.",
    "average_precision": "The positive predictive value, averaged over thresholds. Chance is the class's share.",
    "calibration_slope": "Ideally 1. Below 1 the probabilities are too extreme, and above 1 too cautious.",
    "observed_over_expected": "The number in the class, over the number that the probabilities add up to. Ideally 1.",
    "brier": "The mean squared error of the probabilities. Lower is better.",
    "log_loss": "Like the Brier score, but a confident mistake costs far more.",
    "accuracy": "The share of samples for which the model named the true class. No threshold is set.",
    "balanced_accuracy": "The same within each class, then averaged, so that a rare class counts equally.",
}


def number(value: float, form: str) -> str:
    """It never rounds to all or none, which a reader would take literally."""
    if form.endswith("%") and (0 < value < 0.0005 or 0.9995 <= value < 1):
        return "<0.1%" if value < 0.5 else ">99.9%"
    return "∞" * (value > 0) or "\u2212∞" if math.isinf(value) else format(value, "z" + form).replace("-", "\u2212")


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def parts(name: str, estimate: Estimate | None) -> tuple[str, str]:
    """The value, and the interval."""
    if estimate is None or math.isnan(estimate.value):
        return "\u2013", ""
    value, low, high = (number(each, MEASURES[name][1]) for each in (estimate.value, estimate.low, estimate.high))
    return value, f"{low} to {high}"


def cell(name: str, estimate: Estimate | None) -> Markup:
    value, interval = parts(name, estimate)
    return join(value, " ", tag("small", interval))


def _inline(name: str, estimate: Estimate) -> str:
    return "{} ({})".format(*parts(name, estimate))


def discrimination(auc: Estimate, label: object | None) -> str:
    if label is None:
        said = f"Averaged over the classes, the AUC of one against the rest is {_inline('auc', auc)}."
    else:
        said = (
            f"Given one sample of “{label}” and one that is not, the model scores the first higher "
            f"{number(auc.value, '.1%')} of the time."
        )
    if auc.low > 0.5:
        return f"{said} That is better than chance."
    return (
        f"{said} That is worse than chance." if auc.high < 0.5 else f"{said} These data cannot tell that from chance."
    )


def calibration(result: Evaluation, k: int) -> str | None:
    if result.calibration_slope is None or result.observed_over_expected is None:
        return None
    label, held_out = result.classes.tolist()[k], result._held_out
    assert held_out.probabilities is not None
    ratio, slope = result.observed_over_expected[label], result.calibration_slope[label]
    expected, observed = held_out.weights @ held_out.probabilities[:, k], result.confusion[k].sum()
    said = f"The model expected {expected:,.1f} samples of “{label}”, and there were {observed:,.0f}."
    faults = ["too low on average"] * (ratio.low > 1) + ["too high on average"] * (ratio.high < 1)
    faults += ["more extreme than the outcomes bear out"] * (slope.high < 1) + ["too cautious"] * (slope.low > 1)
    if faults:
        return f"{said} Its probabilities are {', and '.join(faults)}."
    if math.isnan(slope.value):
        return f"{said} The calibration slope is undefined, since the classes' probabilities do not overlap."
    return f"{said} These data do not show its probabilities to be off, within the width of the intervals."


def calibration_of_each(result: Evaluation) -> str | None:
    if (slopes := result.calibration_slope) is None or (ratios := result.observed_over_expected) is None:
        return None
    n_off = sum(any(each.low > 1 or each.high < 1 for each in (slopes[label], ratios[label])) for label in slopes)
    return (
        f"For {n_off} of the {len(slopes)} classes, the interval of the calibration slope or of observed / expected "
        "excludes the ideal value of 1. Each such interval does so by chance one time in twenty."
    )


def in_practice(point: OperatingPoint, prevalence: float) -> str:
    n = 1000 if prevalence >= 0.01 else 100_000
    cases = round(n * prevalence)
    found, false = round(cases * point.sensitivity.value), round((n - cases) * (1 - point.specificity.value))
    return (
        f"At a threshold of {percent(point.threshold)}, of every {n:,} samples with {cases:,} of “{point.label}” among "
        f"them, the model would find {found:,} and miss {cases - found:,}. It would wrongly flag {false:,} of the "
        f"other {n - cases:,}."
    )


def few_subjects(result: Evaluation, k: int | None) -> str | None:
    held_out = result._held_out
    sides = (
        [held_out.truth == each for each in held_out.present]
        if k is None
        else [held_out.truth == k, held_out.truth != k]
    )
    if (fewest := min(len(np.unique(held_out.groups[side])) for side in sides)) >= FEW_SUBJECTS:
        return None
    return (
        f"The smallest class has {fewest} independent subject{'s' * (fewest != 1)}. With fewer than about "
        f"{FEW_SUBJECTS}, the estimates are imprecise: rely on the intervals."
    )


def method(result: Evaluation) -> list[str]:
    source, held_out = result._source, result._held_out
    model = "The model" if source.name is None else f"The model ({source.name})"
    if source.is_frozen:
        trained = "" if source.n_training_rows is None else f", on {source.n_training_rows:,} samples,"
        design = (
            f"{model} was fitted beforehand{trained} and was not refitted or tuned here. It scored each sample once. "
            "The results hold only if these subjects played no part in fitting or choosing it, which the software "
            "cannot check."
        )
    elif held_out.has_one_fit:
        design = f"{model} was fitted on one part of the study and tested on another, which this page describes."
    else:
        how = "Each batch was left out in turn" if result._batches else "The study was cross-validated"
        design = (
            f"{how}. {model} was fitted {len(np.unique(held_out.folds))} times, and each fit scored only samples of "
            "subjects that it had not seen. This tests the way of fitting, and is no external validation of one model. "
            f"{result._source.adapting}"
        ).rstrip()
    intervals = (
        "Intervals are 95% confidence intervals. Their variance comes from the jackknife, which leaves out whole "
        "subjects in turn. Proportions, the AUC and the Brier score have Wilson intervals, observed / expected and the "
        "log loss gamma intervals, and the slope a t interval. They are not adjusted for the number of measures."
    )
    if not held_out.has_one_fit:
        intervals += " The variance is tripled, because the fits share their training samples."
    said = [design, intervals]
    if held_out.probabilities is not None:
        said.append(
            "The calibration slope is that of a logistic regression of the outcome on the log odds of its probability. "
            "Net benefit is (true positives \u2212 false positives \u00d7 t / (1 \u2212 t)) / samples, at the "
            "threshold t."
        )
    if result.p_value is not None:
        measure = "AUC" if result.auc else "balanced accuracy"
        said.append(f"A permutation test of the {measure}, with shuffled labels, gave p = {result.p_value:.3g}.")
    return [*said, "A dash marks a measure that the samples cannot give, such as an AUC where all are of one class."]
