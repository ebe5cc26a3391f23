"""The measures of each batch that was left out."""

import numpy as np

from rpe._checks.batches import Batches
from rpe._evaluation import metrics
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.result import BATCH_MEASURES, BatchResult


def _measure(name: object, own: Predictions) -> BatchResult:
    return BatchResult(name, len(own.rows), metrics.accuracy(own), metrics.balanced_accuracy(own), metrics.auc(own))


def measure_batches(held_out: Predictions, batches: Batches) -> tuple[BatchResult, ...]:
    codes = batches.codes[held_out.rows]
    return tuple(_measure(name, held_out.take(codes == k)) for k, name in enumerate(batches.names.tolist()))


def as_columns(results: tuple[BatchResult, ...], batches: Batches) -> dict[str, np.ndarray]:
    table = {"batch": batches.names, "rows": np.array([each.rows for each in results])}
    for measure in BATCH_MEASURES:
        estimates = (getattr(each, measure) for each in results)
        table[measure] = np.array([np.nan if each is None else each.value for each in estimates])
    return table
