"""What an evaluation returns, and how it prints."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rpe._evaluation.estimate import Estimate
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.metrics import measure_all
from rpe._evaluation.printing import as_table, heading
from rpe._evaluation.source import Source
from rpe._evaluation.stored import State, Stored
from rpe._evaluation.strata import as_columns, measure_strata, read_strata
from rpe._evaluation.thresholds import OperatingPoint, measure_at

#: Each batch's measures, and how they are printed.
BATCH_MEASURES = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "auc": "AUC"}
#: The same for the measures that each label has.
LABEL_MEASURES = {
    "recall": "recall of",
    "average_precision": "average precision of",
    "calibration_slope": "calibration slope of",
    "observed_over_expected": "observed / expected",
}


class BatchResult(NamedTuple):
    name: Any
    rows: int
    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Stored):
    """How a classifier did on rows that it had not seen. `rpe.evaluate` and `rpe.validate` make it.

    It prints as a table. Each estimate has a ``value``, and the ``low`` and ``high`` ends of its 95 % interval. All
    three are NaN where the rows cannot give the measure, as with the recall of a class that they lack.

    Attributes
    ----------
    accuracy, balanced_accuracy : estimate
        The share of rows classed rightly, and the mean of the classes' recalls.
    auc : estimate or None
        The area under the ROC curve; with more than two classes, the mean over each against the rest. None if the
        classifier gives neither probabilities nor a decision value for each class.
    log_loss, brier : estimate or None
        As scikit-learn's ``log_loss`` and ``brier_score_loss``. None without probabilities, as are the next two.
    calibration_slope : dict or None
        For each label, an estimate of the slope of a logistic regression on the log odds of its probability. Below 1,
        the probabilities are too extreme. It is NaN if they are all equal, or separate the class completely.
    observed_over_expected : dict or None
        For each label, an estimate of its number of rows over the sum of its probabilities. Above 1, they are too low.
    recall : dict
        For each label, an estimate of the share of its rows that were classed rightly.
    average_precision : dict or None
        For each label, an estimate of the area under its precision-recall curve, against all other classes. Random
        scores get about the class's share of the rows. None if `auc` is None.
    classes : ndarray of shape (n_classes,)
        The sorted labels, which order `confusion` and the columns of `probabilities`.
    confusion : ndarray of shape (n_classes, n_classes)
        How many rows of class i were classed as j, as a mean over the repeats.
    probabilities : ndarray of shape (n_samples, n_classes), or None
        Held-out probabilities in the order of X, as a mean over the repeats. NaN for a row that was never tested.
    p_value : float or None
        How often shuffled labels reached this AUC or, without one, this balanced accuracy. None without permutations.
    features : dict of arrays, or None
        A table for ``pandas.DataFrame``, with a row for each column of X and the most important first. ``feature`` is
        its name or position. ``importance`` is its mean share of the importances, or NaN if the estimator only selects.
        ``direction`` is the class that its high values point to, or None. ``top`` is the share of fits that ranked it
        in the best tenth and the best 20 or, without importances, that kept it. None if the estimator neither weighs
        nor selects the columns of X. A `Model`'s importances are its mean absolute contributions to rows of the cohort.
    by_batch : dict of arrays, or None
        A table for ``pandas.DataFrame``, with a row for each batch that was left out, and the columns ``batch``,
        ``rows``, ``accuracy``, ``balanced_accuracy`` and ``auc``. The last two are over the classes that the batch
        has, so ``auc`` is NaN for a batch of one class. Printing and `rpe.plot.by_batch` show their intervals.

    Examples
    --------
    >>> import rpe
    >>> from sklearn.naive_bayes import GaussianNB
    >>> result = rpe.evaluate(GaussianNB(), *rpe.datasets.make_laplace(100), random_state=0)
    >>> result.auc.low <= result.auc.value <= result.auc.high
    True
    """

    __module__ = "rpe"

    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate | None
    log_loss: Estimate | None
    recall: dict[Any, Estimate]
    classes: np.ndarray
    confusion: np.ndarray
    probabilities: np.ndarray | None
    p_value: float | None
    features: dict[str, np.ndarray] | None
    average_precision: dict[Any, Estimate] | None
    brier: Estimate | None
    calibration_slope: dict[Any, Estimate] | None
    observed_over_expected: dict[Any, Estimate] | None
    by_batch: dict[str, np.ndarray] | None = None
    _held_out: Predictions
    _source: Source
    _batches: tuple[BatchResult, ...] = ()

    def at(self, threshold: float, *, label: Any = None, prevalence: float | None = None) -> OperatingPoint:
        """The classifier as a test that is positive where the probability of `label` is at least `threshold`.

        Parameters
        ----------
        threshold : float from 0 to 1
            Choose it before you see these rows, or the result will look too good.
        label : optional
            The class to detect, against all others. By default, the second of two.
        prevalence : float, optional
            The share of that class where the test will be used, for the predictive values and the net benefit. By
            default, its share of these rows. The probabilities, and so the calls, stay as they are.

        Returns
        -------
        operating point
            It prints as a table, and has the estimates ``sensitivity``, ``specificity``, ``ppv``, ``npv`` and
            ``net_benefit``. The last is the true positives, less the false ones times the odds of `threshold`, over
            the number of rows.
        """
        return measure_at(self._held_out, self.classes, threshold, label, prevalence)

    def by(self, strata: Any, *, threshold: float | None = None, label: Any = None) -> dict[str, np.ndarray]:
        """The measures within each value of a column, such as sex or site, as a table for ``pandas.DataFrame``.

        Parameters
        ----------
        strata : array-like of shape (n_samples,)
            One value for each row of X. Rows with a missing value form the last stratum, None.
        threshold, label : optional
            As in `at`. With a threshold, the table has the measures of `at` too.

        Returns
        -------
        dict of arrays
            The columns are ``stratum``, ``rows``, ``accuracy``, ``balanced_accuracy`` and, if the classifier gives what
            they need, ``auc``, ``brier``, ``calibration_slope`` and ``observed_over_expected``. With over two classes,
            the last two need a `label`, and ``auc`` is then that label's, but not ``brier``. The ends of each
            interval follow, as ``auc_low`` and ``auc_high``.
            What a stratum cannot give, such as the AUC of one class, is NaN.
        """
        names, codes = read_strata(strata, self._source)
        return as_columns(measure_strata(self._held_out, self.classes, names, codes, threshold, label))

    def save_report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        label: Any = None,
        threshold: float | None = None,
        prevalence: float | None = None,
        strata: Any = None,
    ) -> None:
        """Write one HTML page that needs no other file, for a reader who has no Python. This needs Matplotlib.

        It has the cohort, the method in plain words, the measures, the plots, the strata and the leading features. It
        lists no rows or ids.

        Parameters
        ----------
        path : str or path
        title : str, optional
        label, threshold, prevalence : optional
            As in `at`. Without a threshold, the page shows a few usual ones. With over two classes and no label, it
            shows each class and no threshold.
        strata : array-like, or a dict or data frame of several, optional
            As in `by`. The batches of `rpe.evaluate` are shown without being asked for.
        """
        from rpe._plot.report.write import write_report

        write_report(self, path, title, label, threshold, prevalence, strata)

    def __getstate__(self) -> State:
        records = {"_held_out": vars(self._held_out), "_source": self._source._asdict()}
        return super().__getstate__() | records | {"_batches": [each._asdict() for each in self._batches]}

    def __setstate__(self, state: State) -> None:
        """Stored figures stay as they were reported. A measure that came later is taken from the predictions."""
        if "_format" not in state:
            from rpe._evaluation.old import upgrade

            state = upgrade(state)
        super().__setstate__(state)
        held_out, batches = Predictions(**state["_held_out"]), tuple(BatchResult(**each) for each in state["_batches"])
        later = measure_all(held_out, self.classes, known=state)
        vars(self).update(later, _held_out=held_out, _source=Source(**state["_source"]), _batches=batches)

    def __repr__(self) -> str:
        lines: dict[str, object] = {"": "value (95 % interval)", **overall_lines(self)}
        for name, title in LABEL_MEASURES.items():
            lines |= {f"{title} {label}": each for label, each in (getattr(self, name) or {}).items()}
        if self.p_value is not None:
            lines[f"p-value of {'AUC' if self.auc else 'balanced accuracy'}"] = f"{self.p_value:.3g}"
        table = as_table(heading(self._held_out), lines)
        return f"{table}\n\n{_batch_lines(self._batches)}\n{self._source.adapting}".rstrip() if self._batches else table


def _batch_lines(batches: tuple[BatchResult, ...]) -> str:
    cells = [["batch", "rows", *BATCH_MEASURES.values()]]
    for each in batches:
        cells.append([str(each.name), f"{each.rows:,}", *(str(getattr(each, name) or "") for name in BATCH_MEASURES)])
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)


def overall_lines(result: Any) -> dict[str, Estimate | None]:
    """The measures that an evaluation and a comparison both have, by their printed names."""
    titles = BATCH_MEASURES | {"log_loss": "log loss", "brier": "Brier score"}
    return {title: getattr(result, name) for name, title in titles.items()}
