"""The step that gives the columns of one batch the training rows' means and spreads. A batch is a study or a site."""

import numpy as np

from rpe._inputs.table import dense
from rpe._preprocess.step import Rows, Step
from rpe._scoring.record import cached_property

LARGEST = np.finfo(float).max


def spans(rows: np.ndarray) -> np.ndarray:
    """Half of each row's range, without its gaps."""
    return np.fmax.reduce(rows, axis=1) / 2 - np.fmin.reduce(rows, axis=1) / 2


class BatchCorrection(Step):
    """Each value x becomes (x - origin) * scale + destination. `matching` finds those."""

    makes_dense = True

    origin: np.ndarray
    scale: np.ndarray  # 0 for a column that was not seen in this batch, whose values become gaps
    destination: np.ndarray
    flat: float | None = None  # a row whose values span no more is blank. It becomes zeros, which the guard knows.

    @cached_property
    def _scale_or_gap(self) -> np.ndarray:
        return np.where(self.scale > 0, self.scale, np.nan)

    @cached_property
    def changes_nothing(self) -> bool:
        return bool((self.scale == 1).all() and not self.origin.any() and not self.destination.any())

    def apply(self, rows: Rows, n_jobs: int | None) -> Rows:
        if self.changes_nothing:
            return rows
        with np.errstate(over="ignore"):
            values = (given := dense(rows.values)) - self.origin
            values *= self._scale_or_gap
            values += self.destination
            values.clip(-LARGEST, LARGEST, out=values)
            if self.flat is not None:
                values[spans(given) <= self.flat] *= 0
        return rows._replace(values=values)


class UnknownBatch(Step):
    """Holds the place of a `BatchCorrection` in a model that was fitted with batches, and refuses every row."""

    def apply(self, rows: Rows, n_jobs: int | None) -> Rows:
        raise ValueError(
            "This model was fitted with batches, so it cannot score rows until it knows their batch's means and "
            "spreads. Call model.adapt(X_batch, class_shares=...), on classifier.model_ or a loaded model, with rows "
            "of that one batch, and score with the model that it returns. That holds for the training batches too. To "
            "cross-validate, use rpe.evaluate(classifier, X, y, batches=batches)."
        )
