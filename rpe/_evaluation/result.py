"""What an evaluation returns, and how it prints."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rpe._evaluation.estimate import Estimate
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.metrics import MEASURES
from rpe._evaluation.stored import State, Stored

#: Each batch's measures, and how they are printed.
BATCH_MEASURES = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "auc": "AUC"}


class BatchResult(NamedTuple):
    name: Any
    rows: int
    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Stored):
    """How a classifier did on rows that it had not seen. `rpe.evaluate` makes it, and it prints as a table.

    Each estimate has a ``value``, and the ``low`` and ``high`` ends of its 95 % interval.

    Attributes
    ----------
    accuracy, balanced_accuracy : estimate
        The share of rows classed rightly, and the mean of the classes' recalls.
    auc : estimate or None
        The area under the ROC curve; with more than two classes, the mean over each against the rest. None if the
        classifier gives neither probabilities nor a decision value for each class.
    log_loss : estimate or None
        None without probabilities.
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
        nor selects the columns of X.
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
    average_precision: dict[Any, Estimate] | None = None
    by_batch: dict[str, np.ndarray] | None = None
    _held_out: Predictions
    _batches: tuple[BatchResult, ...] = ()

    def __getstate__(self) -> State:
        records = {"_held_out": vars(self._held_out), "_batches": [each._asdict() for each in self._batches]}
        return super().__getstate__() | records

    def __setstate__(self, state: State) -> None:
        """Stored figures stay as they were reported. A measure that came later is taken from the predictions."""
        if "_format" not in state:
            from rpe._evaluation.old import upgrade

            state = upgrade(state)
        super().__setstate__(state)
        held_out, labels = Predictions(**state["_held_out"]), self.classes.tolist()
        later = {name: measure(held_out, labels) for name, measure in MEASURES.items() if name not in state}
        vars(self).update(later, _held_out=held_out, _batches=tuple(BatchResult(**each) for each in state["_batches"]))

    def __repr__(self) -> str:
        lines = {
            "": "value (95 % interval)",
            **overall_lines(self),
            **{f"recall of {label}": each for label, each in self.recall.items()},
            **{f"average precision of {label}": each for label, each in (self.average_precision or {}).items()},
        }
        if self.p_value is not None:
            lines[f"p-value of {'AUC' if self.auc else 'balanced accuracy'}"] = f"{self.p_value:.3g}"
        table = as_table(heading(self._held_out), lines)
        return f"{table}\n\n{_batch_lines(self._batches)}" if self._batches else table


def _batch_lines(batches: tuple[BatchResult, ...]) -> str:
    cells = [["batch", "rows", *BATCH_MEASURES.values()]]
    for each in batches:
        cells.append([str(each.name), f"{each.rows:,}", *(str(getattr(each, name) or "") for name in BATCH_MEASURES)])
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)


def overall_lines(result: Any) -> dict[str, Estimate | None]:
    """The measures that an evaluation and a comparison both have, by their printed names."""
    return {title: getattr(result, name) for name, title in (BATCH_MEASURES | {"log_loss": "log loss"}).items()}


def heading(held_out: Predictions) -> str:
    n_rows, n_groups, n_folds = (len(np.unique(each)) for each in (held_out.rows, held_out.groups, held_out.folds))
    in_groups = f" in {n_groups:,} groups" if n_groups < n_rows else ""
    return f"{n_rows:,} rows{in_groups}, tested by {n_folds:,} {'fit' if n_folds == 1 else 'fits'}"


def as_table(title: str, lines: Mapping[str, object]) -> str:
    """Names and values in two columns. A value of None is left out."""
    shown = {name: value for name, value in lines.items() if value is not None}
    width = max(map(len, shown))
    return "\n".join([title, *(f"{name:<{width}}  {value}" for name, value in shown.items())])
