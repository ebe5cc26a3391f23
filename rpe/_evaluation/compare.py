"""`rpe.compare`: the difference between two evaluations of the same rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rpe._evaluation import metrics
from rpe._evaluation.auc import areas
from rpe._evaluation.estimate import Estimate
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.intervals import for_difference
from rpe._evaluation.jackknife import Jackknife
from rpe._evaluation.printing import as_table, heading
from rpe._evaluation.result import Evaluation, overall_lines
from rpe._evaluation.source import are_reordered
from rpe._evaluation.stored import Stored
from rpe._inputs.cells import some
from rpe._sklearn import arguments
from rpe._training.groups import merge_groups


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Stored):
    """The first evaluation's measures less the second's. It prints as a table."""

    __module__ = "rpe"

    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate | None
    log_loss: Estimate | None
    brier: Estimate | None = None  # a comparison keeps no predictions, so one that 0.3.0 stored cannot gain it
    _heading: str

    def __repr__(self) -> str:
        return as_table(self._heading, {"": "first minus second (95 % interval)", **overall_lines(self)})


def compare(a: Evaluation, b: Evaluation) -> Comparison:
    """Compare two evaluations of the same rows: each measure of `a` less that of `b`, with a paired 95 % interval.

    Pairing allows for the rows that are hard for both, so it can show a difference where separate intervals overlap.

    Parameters
    ----------
    a, b : Evaluation
        Two results of `rpe.validate`, or two of `rpe.evaluate`, with the same rows, labels and groups. Give both calls
        of `rpe.evaluate` the same ``cv``, ``n_repeats`` and integer ``random_state``. The classifiers and the columns
        of X may differ.

    Returns
    -------
    comparison
        It prints as a table. Its ``accuracy``, ``balanced_accuracy``, ``auc``, ``log_loss`` and ``brier`` each have a
        ``value``, a ``low`` and a ``high``. The last three are None if either evaluation lacks them. A positive value
        favours `a`, except for the log loss and the Brier score, where lower is better.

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
            arguments.refuse(name, evaluation, "the result of rpe.evaluate or rpe.validate")
    groups = _check_paired(a, b)
    first, second = replace(a._held_out, groups=groups), replace(b._held_out, groups=groups)
    jackknife, n_balanced = Jackknife(first), metrics.balanced_groups(first)

    def difference(resamples: np.ndarray, n_groups: float, worst: float = 1) -> Estimate:
        return for_difference(resamples[0], jackknife.variance(resamples), n_groups, worst)

    def of_losses(losses: Callable[[Predictions, np.ndarray], np.ndarray]) -> Estimate | None:
        if first.probabilities is None or second.probabilities is None:
            return None
        excess = losses(first, first.probabilities) - losses(second, second.probabilities)
        return difference(jackknife.means(excess), jackknife.n_groups(), np.abs(jackknife.group_means(excess)).max())

    auc = None
    if first.scores is not None and second.scores is not None:
        ours, theirs = areas(first, first.scores, jackknife), areas(second, second.scores, jackknife)
        # The imagined groups stand in for misordered pairs that a study is too small to show. One test set needs them
        # less with each group's worth that it does show.
        shown = n_balanced * (1 - (ours[0] + theirs[0]) / 2) if first.has_one_fit else 0
        auc = _within_one(difference(ours - theirs, n_balanced, 1 / math.sqrt(1 + shown)))
    gains = jackknife.means(first.is_right.astype(float) - second.is_right)
    balanced_gains = metrics.mean_recalls(first, jackknife) - metrics.mean_recalls(second, jackknife)
    return Comparison(
        accuracy=_within_one(difference(gains, jackknife.n_groups())),
        balanced_accuracy=_within_one(difference(balanced_gains, n_balanced)),
        auc=auc,
        log_loss=of_losses(metrics.log_losses),
        brier=of_losses(metrics.squared_errors),
        _heading=heading(first) + _uneven_adapting(a, b),
    )


def _uneven_adapting(a: Evaluation, b: Evaluation) -> str:
    if bool(a._source.was_adapted) == bool(b._source.was_adapted):
        return ""
    return f"\nOnly the {'first' if a._source.was_adapted else 'second'} was adapted to each batch, which favours it."


def _within_one(estimate: Estimate) -> Estimate:
    """Two proportions cannot differ by more than 1."""
    return Estimate(estimate.value, max(estimate.low, -1.0), min(estimate.high, 1.0))


def _by_row(held_out: Predictions, values: np.ndarray) -> np.ndarray:
    """The value of each tested row, in the order of X."""
    return values[np.unique(held_out.rows, return_index=True)[1]]


def _known_to_differ(first: bytes | None, second: bytes | None) -> bool:
    return None not in (first, second) and first != second


def _check_paired(a: Evaluation, b: Evaluation) -> np.ndarray:
    """Returns the entries' groups. Two validations without the caller's groups share any that either detected."""
    first, second, sources = a._held_out, b._held_out, (a._source, b._source)
    are_frozen = all(each.is_frozen for each in sources)
    can_merge = are_frozen and not any(each.groups_given for each in sources)
    same_folds = np.array_equal(first.rows, second.rows) and np.array_equal(first.folds, second.folds)
    if _known_to_differ(first.ids_digest, second.ids_digest) or are_reordered(a._source.order, b._source.order):
        problem = "rows: the two tables have different row ids, or the same ids in another order"
    elif not np.array_equal(np.unique(first.rows), np.unique(second.rows)):
        problem = f"{'cohort' if are_frozen else 'rows and folds'}: they tested different rows"
    elif a.classes.tolist() != b.classes.tolist():
        problem = f"classes: their labels differ, being {some(a.classes.tolist())} and {some(b.classes.tolist())}"
    elif (_by_row(first, first.truth) != _by_row(second, second.truth)).any():
        problem = "rows: their labels differ"
    elif not can_merge and not np.array_equal(_by_row(first, first.groups), _by_row(second, second.groups)):
        problem = "groups. Copies and detected replicates depend on the columns of X, so pass groups yourself"
    elif not same_folds or _known_to_differ(first.training_digest, second.training_digest):
        problem = "folds"
    else:
        merged = merge_groups(first.groups, second.groups) if can_merge else None
        return first.groups if merged is None else merged
    needs = "the same rows, y, groups, cv, n_repeats and integer random_state in both calls of rpe.evaluate"
    if any(each.is_frozen for each in sources):
        needs = "two calls of rpe.validate with the same rows, in the same order, and the same y and groups"
    raise ValueError(f"The two evaluations were not run on the same {problem}. A paired comparison needs {needs}.")
