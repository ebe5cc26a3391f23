"""The weighted sum of a mixture's parts."""

from dataclasses import dataclass

import numpy as np

from rpe._models.mixture.parts import Part
from rpe._models.mixture.views import Clipped, KeptColumns
from rpe._models.scorer import Scorer, softmax
from rpe._tables.table import Data

BATCH_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Mixture(Scorer):
    description = "mixture"

    kept: KeptColumns
    clipped: Clipped
    parts: tuple[Part, ...]
    intercept: np.ndarray
    sharpness: float

    def prepare(self) -> None:
        for part in self.parts:
            part.prepare()

    def scores(self, X: Data, n_jobs: int | None) -> np.ndarray:
        total = np.tile(self.intercept, (X.shape[0], 1))
        batch = max(1, BATCH_VALUES // max([len(self.kept.columns), *(part.n_rows for part in self.parts)]))
        for first in range(0, len(total), batch):
            rows, seen, view = slice(first, first + batch), None, None
            for part in self.parts:
                if part.view is not view:
                    view = part.view
                    seen = view.of(X[rows], self.kept)
                total[rows] += part.weight * part.class_scores(seen, n_jobs)
        return total * self.sharpness

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores)
