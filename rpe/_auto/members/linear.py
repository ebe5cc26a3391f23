"""Linear discriminants of a large study: ridge regression on a view's own columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rpe._auto.members.learner import Line, Member, MemberSet, Regression, Sample, Weight
from rpe._auto.parts.kernel import as_linear_part
from rpe._auto.parts.part import LinearPart, Part
from rpe._auto.rows import StoredRows, compare, index_landmarks
from rpe._core.common.algebra import matmul
from rpe._parallel import run_stoppable


@dataclass(frozen=True)
class LinearMembers(MemberSet):
    variants: list[LinearPart]

    def part(self, weights: list[Weight], rows: StoredRows | None) -> Part:
        return replace(self.variants[weights[0].variant], weight=weights[0].factor)


class LinearRegression(Regression):
    """If the columns outnumber the sample's rows, the coefficients are sought among the combinations of those rows.

    `ridge` is in units of the rows' mean squared length.
    """

    def __init__(self, sample: Sample, ridge: float) -> None:
        self.sample, self.names, self.scaling = sample, ["linear kernel"], sample.scaling()
        n_rows, width = sample.seen.shape
        landmarks = index_landmarks(sample.seen, self.scaling)
        self.landmarks = landmarks if width > n_rows else None
        self.centres, self.ridge = [np.zeros(min(n_rows, width))], ridge * landmarks.squared_lengths.mean() + 1e-100

    def penalties(self) -> Iterator[np.ndarray]:
        yield self.ridge * (run_stoppable(self.landmarks.gram) if self.landmarks else np.eye(len(self.centres[0])))

    def read(self, seen: np.ndarray) -> np.ndarray:
        return seen

    def features(self, reading: np.ndarray) -> Iterator[np.ndarray]:
        yield compare(self.landmarks, reading)[0].copy() if self.landmarks else self.scaling.apply(reading)

    def vectors(self, line: Line) -> np.ndarray:
        """Coefficients [class, column] for the scaled columns."""
        return matmul(line.coefficients, self.landmarks.rows()) if self.landmarks else line.coefficients

    def _part(self, line: Line) -> LinearPart:
        return as_linear_part(self.sample.view, self.vectors(line), self.scaling, line.intercept)

    def scorer(self, lines: list[Line], used: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        part = self._part(lines[0])
        return lambda seen: part.class_scores(seen)[None]

    def member_set(self, lines: list[Line], held_out: np.ndarray) -> MemberSet:
        return LinearMembers(self.sample.view, [Member(self.names[0], held_out)], [self._part(lines[0])])
