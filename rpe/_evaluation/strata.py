"""The measures within each value of a column, such as sex or site."""

from typing import Any, NamedTuple

import numpy as np

from rpe._evaluation import calibration, metrics
from rpe._evaluation.estimate import UNDEFINED, Estimate
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.jackknife import Jackknife
from rpe._evaluation.source import Source, are_reordered, order_of
from rpe._evaluation.thresholds import THRESHOLD_MEASURES, class_number, measure_at
from rpe._inputs.cells import is_missing, unboxed
from rpe._inputs.labels import as_labels, factorize

#: More values than this are those of a measurement or an id, and would take minutes.
MOST_STRATA = 1000


class Stratum(NamedTuple):
    name: Any  #: None for the rows that have no value
    held_out: Predictions
    measures: dict[str, Estimate]


def read_strata(strata: Any, source: Source) -> tuple[list[Any], np.ndarray]:
    """The distinct values, and each row's position among them. Missing values come last, as None."""
    if are_reordered(order_of(strata), source.order):
        raise ValueError(
            "The index of strata has X's ids in another order. To match the rows by id, pass strata.loc[X.index]. To "
            "match them by position, pass strata.to_numpy()."
        )
    values = as_labels(strata)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.shape != (source.n_rows,):
        raise ValueError(
            f"strata needs one value for each of the {source.n_rows} rows, but its shape is {values.shape}."
        )
    missing = values != values if values.dtype != object else np.array([is_missing(unboxed(each)) for each in values])
    names, known = factorize(values[~missing], "strata")
    if len(names) > MOST_STRATA:
        raise ValueError(
            f"strata has {len(names):,} different values. Cut a measurement into bands, as pandas.cut does."
        )
    codes = np.full(len(values), len(names))
    codes[~missing] = known
    return [*(names if names.dtype.kind in "mM" else names.tolist()), None], codes


def measure_strata(
    held_out: Predictions, classes: np.ndarray, names: list[Any], codes: np.ndarray, threshold: Any, label: Any
) -> list[Stratum]:
    """One for each stratum that has a tested row."""
    codes = codes[held_out.rows]
    parts = ((names[code], held_out.take(codes == code)) for code in np.unique(codes))
    return [Stratum(name, own, _measures(own, classes, threshold, label)) for name, own in parts]


def _measures(own: Predictions, classes: np.ndarray, threshold: Any, label: Any) -> dict[str, Estimate]:
    found = {"accuracy": metrics.accuracy(own), "balanced_accuracy": metrics.balanced_accuracy(own)}
    k = class_number(classes, label) if label is not None or len(classes) == 2 else None
    if own.scores is not None:
        found["auc"] = metrics.auc(own, k) or UNDEFINED
    if own.probabilities is not None:
        found["brier"] = metrics.brier(own) or UNDEFINED
        if k is not None:
            of_class = own.probabilities[:, k], own.truth == k, Jackknife(own)
            found["calibration_slope"] = calibration.slope(*of_class)
            found["observed_over_expected"] = calibration.observed_over_expected(*of_class)
    if threshold is not None:
        point = measure_at(own, classes, threshold, label, None)
        found |= {name: getattr(point, name) for name in THRESHOLD_MEASURES}
    return found


def as_columns(strata: list[Stratum]) -> dict[str, np.ndarray]:
    table = {
        "stratum": np.fromiter((each.name for each in strata), object),
        "rows": np.array([len(np.unique(each.held_out.rows)) for each in strata]),
    }
    for suffix, end in (("", "value"), ("_low", "low"), ("_high", "high")):
        for name in strata[0].measures:
            table[name + suffix] = np.array([getattr(each.measures[name], end) for each in strata])
    return table
