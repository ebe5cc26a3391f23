"""The measures of each batch that was left out."""

from dataclasses import replace

import numpy as np

from rpe._checks.batches import Batches
from rpe._evaluation import metrics
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.result import BATCH_MEASURES, BatchResult


def _of_entries(held_out: Predictions, entries: np.ndarray) -> Predictions:
    """As if these entries were the whole study, and their classes the only ones."""
    present, truth = np.unique(held_out.truth[entries], return_inverse=True)
    is_right = held_out.predicted[entries] == held_out.truth[entries]
    return replace(
        held_out,
        rows=held_out.rows[entries],
        folds=held_out.folds[entries],
        groups=held_out.groups[entries],
        truth=truth,
        predicted=np.where(is_right, truth, truth == 0),  # any other class will do for a miss
        scores=None if held_out.scores is None else held_out.scores[entries][:, present],
        probabilities=None,
        n_classes=len(present),
    )


def _measure(name: object, own: Predictions) -> BatchResult:
    accuracy = metrics.accuracy(own)
    if own.n_classes == 1:
        return BatchResult(name, len(own.rows), accuracy, accuracy, None)
    return BatchResult(
        name, len(own.rows), accuracy, metrics.balanced_accuracy(own, metrics.recalls(own)), metrics.auc(own)
    )


def measure_batches(held_out: Predictions, batches: Batches) -> tuple[BatchResult, ...]:
    codes = batches.codes[held_out.rows]
    return tuple(_measure(name, _of_entries(held_out, codes == k)) for k, name in enumerate(batches.names.tolist()))


def as_columns(results: tuple[BatchResult, ...], batches: Batches) -> dict[str, np.ndarray]:
    table = {"batch": batches.names, "rows": np.array([each.rows for each in results])}
    for measure in BATCH_MEASURES:
        estimates = (getattr(each, measure) for each in results)
        table[measure] = np.array([np.nan if each is None else each.value for each in estimates])
    return table
