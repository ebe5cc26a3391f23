"""`rpe.compare`: the difference between two evaluations that were run on the same folds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rpe._evaluation import metrics
from rpe._evaluation.auc import Area
from rpe._evaluation.estimate import Estimate
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.intervals import effective_groups, for_difference, variance_of
from rpe._evaluation.result import Evaluation, as_table, heading, overall_lines
from rpe._evaluation.stored import Stored
from rpe._sklearn import arguments


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Stored):
    """The first evaluation's measures less the second's. It prints as a table."""

    __module__ = "rpe"

    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate | None
    log_loss: Estimate | None
    _heading: str

    def __repr__(self) -> str:
        return as_table(self._heading, {"": "first minus second (95 % interval)", **overall_lines(self)})


def compare(a: Evaluation, b: Evaluation) -> Comparison:
    """Compare two evaluations of the same rows: each measure of `a` less that of `b`, with a paired 95 % interval.

    Pairing allows for the rows that are hard for both, so it can show a difference where separate intervals overlap.

    Parameters
    ----------
    a, b : Evaluation
        Results of `rpe.evaluate` with the same rows, labels, groups and folds. Give both calls the same ``cv``,
        ``n_repeats`` and integer ``random_state``. The estimators and the columns of X may differ.

    Returns
    -------
    comparison
        It prints as a table. Its ``accuracy``, ``balanced_accuracy``, ``auc`` and ``log_loss`` each have a ``value``,
        a ``low`` and a ``high``. ``auc`` and ``log_loss`` are None if either evaluation lacks them. A positive value
        favours `a`, except for the log loss, where lower is better.

    Raises
    ------
    ValueError
        If the two were not run on the same rows, labels, groups and folds.

    Examples
    --------
    >>> import rpe
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = rpe.datasets.make_laplace(200, random_state=0)
    >>> bayes, guess = (rpe.evaluate(each, X, y, random_state=0) for each in (GaussianNB(), DummyClassifier()))
    >>> rpe.compare(bayes, guess).auc.low > 0
    True
    """
    for name, evaluation in (("a", a), ("b", b)):
        if not isinstance(evaluation, Evaluation):
            arguments.refuse(name, evaluation, "the result of rpe.evaluate")
    _check_paired(a, b)
    first, second = a._held_out, b._held_out
    n_groups, n_balanced = effective_groups(first.groups, first.weights), metrics.balanced_groups(first)

    def difference(measure: Callable[[np.ndarray], float], n_groups: float, worst: float = 1) -> Estimate:
        return for_difference(measure(first.weights), float(variance_of(measure, first)), n_groups, worst)

    def of_recalls(weights: np.ndarray) -> float:
        return float((first.recalls(weights) - second.recalls(weights)).mean())

    auc = log_loss = None
    if first.scores is not None and second.scores is not None:
        areas = Area(first, first.scores), Area(second, second.scores)
        auc = _within_one(difference(lambda weights: areas[0](weights) - areas[1](weights), n_balanced))
    if first.probabilities is not None and second.probabilities is not None:
        losses = metrics.losses(first, first.probabilities) - metrics.losses(second, second.probabilities)
        log_loss = difference(metrics.mean_of(losses), n_groups, np.abs(metrics.group_means(losses, first)).max())
    gains = (first.predicted == first.truth).astype(float) - (second.predicted == second.truth)
    return Comparison(
        accuracy=_within_one(difference(metrics.mean_of(gains), n_groups)),
        balanced_accuracy=_within_one(difference(of_recalls, n_balanced)),
        auc=auc,
        log_loss=log_loss,
        _heading=heading(first),
    )


def _within_one(estimate: Estimate) -> Estimate:
    """Two proportions cannot differ by more than 1."""
    return Estimate(estimate.value, max(estimate.low, -1.0), min(estimate.high, 1.0))


def _by_row(held_out: Predictions, values: np.ndarray) -> np.ndarray:
    """The value of each tested row, in the order of X."""
    return values[np.unique(held_out.rows, return_index=True)[1]]


def _known_to_differ(first: bytes | None, second: bytes | None) -> bool:
    return None not in (first, second) and first != second


def _check_paired(a: Evaluation, b: Evaluation) -> None:
    first, second = a._held_out, b._held_out
    same_folds = np.array_equal(first.rows, second.rows) and np.array_equal(first.folds, second.folds)
    if _known_to_differ(first.ids_digest, second.ids_digest):
        problem = "rows: the two tables have different row ids, or the same ids in another order"
    elif not np.array_equal(np.unique(first.rows), np.unique(second.rows)):
        problem = "rows and folds: they tested different rows"
    elif (
        a.classes.tolist() != b.classes.tolist() or (_by_row(first, first.truth) != _by_row(second, second.truth)).any()
    ):
        problem = "rows: their labels differ"
    elif not np.array_equal(_by_row(first, first.groups), _by_row(second, second.groups)):
        problem = "groups. Identical rows count as one group, so the columns of X can change the groups too"
    elif not same_folds or _known_to_differ(first.training_digest, second.training_digest):
        problem = "folds"
    else:
        return
    raise ValueError(
        f"The two evaluations were not run on the same {problem}. A paired comparison needs the same rows, y, groups, "
        "cv, n_repeats and integer random_state in both calls of rpe.evaluate."
    )
