"""Prediction sets: the classes that cannot be ruled out for a row.

This is conformal prediction class by class. A row's score for class k is -log P(k). It is ranked among the held-out
scores of k's own training rows, and k is ruled out if that p-value is at most 1 - coverage. No other class plays a
part, so the coverage holds for a rare class too, and whatever the class shares of the new rows are.
"""

from dataclasses import dataclass

import numpy as np

from rpe._models.ranks import Ranks
from rpe._models.record import Record


def surprise(probabilities: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probabilities, 1e-300))


@dataclass(frozen=True, eq=False)
class Sets(Record):
    by_class: tuple[Ranks, ...]

    def limits(self, coverage: float) -> np.ndarray:
        """The most `surprise` at which each class stays in a set. Infinity for a class with too few rows."""
        return np.array([ranks.highest_score_with_p_above(1 - coverage) for ranks in self.by_class])
