"""The step that gives the columns of one batch the training rows' means and spreads. A batch is a study or a site."""

from dataclasses import dataclass

import numpy as np

from rpe._models.moments import Moments
from rpe._models.record import cached_property
from rpe._models.stage.step import Rows, Step
from rpe._tables.table import dense

#: With this many rows, a column's scale comes half from its own spread and half from that of all the columns. More is
#: steadier on few rows, and slower to follow a batch whose columns were stretched unequally.
SHRINKAGE_ROWS = 20
#: In the spread of all the columns, none counts for more than this many times their mean variance. Less guards better
#: against columns in other units, and underrates the spread of columns that are mostly zero.
MOST_VARIANCE = 20
#: Fewer rows than this have no spread to speak of.
LEAST_ROWS = 3
#: Fewer rows than this earn a warning: their mean is off by a third of a standard deviation, and their classes by luck.
FEW_ROWS = 10
LARGEST = np.finfo(float).max


def _common_ratio(ratios: np.ndarray) -> float:
    """The root mean square, with outliers capped. It starts from the median, which they cannot move."""
    if not ratios.any():
        return 1.0
    common = np.median(ratios[ratios > 0])
    for _ in range(5):
        common *= np.sqrt(np.square(np.minimum(ratios / common, np.sqrt(MOST_VARIANCE))).mean())
    return float(common)


def _scales(batch: Moments, deviation: np.ndarray) -> np.ndarray:
    freedom = np.where(deviation > 0, np.maximum(batch.counts - 1, 0), 0)
    known, ratios = freedom > 0, np.zeros(len(deviation))
    ratios[known] = batch.deviation[known] / deviation[known] * np.sqrt(1 + 1 / freedom[known])
    own = freedom / (freedom + SHRINKAGE_ROWS)
    # Variances are mixed, and not their logarithms, so that a column that hardly varies here is not blown up.
    return 1 / np.hypot(np.sqrt(own) * ratios, np.sqrt(1 - own) * _common_ratio(ratios[known]))


@dataclass(frozen=True, eq=False)
class BatchCorrection(Step):
    """Each value x becomes x * scale + shift."""

    makes_dense = True

    scale: np.ndarray  # 0 for a column that was not seen in this batch, whose values become gaps
    shift: np.ndarray

    @classmethod
    def matching(cls, batch: Moments, mean: np.ndarray, deviation: np.ndarray) -> "BatchCorrection":
        """The one that gives the batch this mean, and nearly this deviation."""
        with np.errstate(over="ignore", divide="ignore"):
            scale = np.where(batch.counts > 0, _scales(batch, deviation).clip(1 / LARGEST, LARGEST), 0)
            return cls(scale, (mean - batch.mean * scale).clip(-LARGEST, LARGEST))

    @cached_property
    def _shift_or_gap(self) -> np.ndarray:
        return np.where(self.scale > 0, self.shift, np.nan)

    def apply(self, rows: Rows, n_jobs: int | None) -> Rows:
        with np.errstate(over="ignore"):
            values = dense(rows.values) * self.scale
            values += self._shift_or_gap
        return rows._replace(values=values.clip(-LARGEST, LARGEST, out=values))


@dataclass(frozen=True, eq=False)
class UnknownBatch(Step):
    """Holds the place of a `BatchCorrection` in a model that was fitted with batches, and refuses every row."""

    def apply(self, rows: Rows, n_jobs: int | None) -> Rows:
        raise ValueError(
            "This model was fitted with batches, so it cannot score rows until it knows their batch's means and "
            "spreads. Call model.adapt(X_batch), or classifier.model_.adapt(X_batch), with rows of that one batch, "
            "and score with the model that it returns. That holds for the training batches too."
        )
