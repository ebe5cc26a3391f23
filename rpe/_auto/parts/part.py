"""What a mixture is made of, and its two simplest kinds of part."""

import numpy as np

from rpe._auto.views.view import View
from rpe._core.common.algebra import matmul, row_dots
from rpe._core.mixture.rowwise import LinearScorer
from rpe._ensemble.model import Ensemble
from rpe._inputs.table import Data
from rpe._scoring.explanation import as_outputs, secant, widen
from rpe._scoring.record import Record, cached_property

#: A discriminant's scores estimate a probability less a prior. Beyond this they only tell of an outlying row.
SCORE_LIMIT = 1.5


def limited(scores: np.ndarray) -> np.ndarray:
    return np.fmin(np.fmax(scores, -SCORE_LIMIT), SCORE_LIMIT)  # these also replace the NaN of an overflow


def slope_of_limit(scores: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """The fraction of each score's change from the baseline that `limited` lets through."""
    return secant(limited(scores) - limited(baseline), scores - baseline, where_level=1)


def of_outputs(factors: np.ndarray, coefficients: np.ndarray, toward: np.ndarray | None) -> np.ndarray:
    """`as_outputs` of factors[row, class] times coefficients[class, column]."""
    if toward is None:
        return as_outputs(factors[:, :, None] * coefficients)
    return matmul(factors * toward, coefficients)[:, None]


class Part(Record):
    view: View

    @property
    def cost(self) -> float:
        """Multiply-adds a row."""
        raise NotImplementedError

    def class_scores(self, seen: Data) -> np.ndarray:
        """What the part adds to each [row, class], for rows as its view gives them."""
        raise NotImplementedError

    def slopes(self, seen: np.ndarray, baseline: np.ndarray, toward: np.ndarray | None = None) -> np.ndarray:
        """[row, output, view's column]. Times a row's change from the baseline, they sum to that of its scores.

        `toward` is as in `as_outputs`.
        """
        raise NotImplementedError

    def members(self) -> list["Part"]:
        """Parts that sum to this one, one for each of its members."""
        return [self]


class EnsemblePart(Part):
    """An ensemble's vote shares."""

    weight: float
    ensemble: Ensemble

    def prepare(self) -> None:
        self.ensemble.prepare()

    @property
    def cost(self) -> float:
        return self.ensemble.ballot.cost

    def class_scores(self, seen: Data) -> np.ndarray:
        return self.weight * self.ensemble.shares(seen, n_jobs=1)

    def slopes(self, seen: np.ndarray, baseline: np.ndarray, toward: np.ndarray | None = None) -> np.ndarray:
        return self.ensemble.slopes.of_shares(seen, baseline, np.full(self.ensemble.n_classes, self.weight), toward)


class LinearPart(Part):
    """One vector for each class. It needs no training rows."""

    weight: float
    coefficients: np.ndarray  # [class, column]
    intercept: np.ndarray
    columns: np.ndarray | None = None  # of the view, each once; None for all

    @property
    def cost(self) -> float:
        return 4 * self.coefficients.size

    @cached_property
    def _scorer(self) -> LinearScorer:
        return LinearScorer(
            self.coefficients, intercept=self.intercept, columns=self.columns, weight=self.weight, limit=SCORE_LIMIT
        )

    def prepare(self) -> None:
        _ = self._scorer

    def _unlimited(self, seen: np.ndarray) -> np.ndarray:
        return (
            row_dots(seen if self.columns is None else seen.take(self.columns, axis=1), self.coefficients)
            + self.intercept
        )

    def class_scores(self, seen: Data) -> np.ndarray:
        return self._scorer.score(seen)

    def slopes(self, seen: np.ndarray, baseline: np.ndarray, toward: np.ndarray | None = None) -> np.ndarray:
        passed = slope_of_limit(self._unlimited(seen), self._unlimited(baseline))
        return widen(of_outputs(self.weight * passed, self.coefficients, toward), self.columns, seen.shape[1])
