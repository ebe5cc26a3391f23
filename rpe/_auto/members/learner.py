"""What every learner provides. The terms are those of stacking (Wolpert, 1992).

A *learner*, fitted to a view, gives one or more *members*, each with held-out scores. The stack gives each a *weight*.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpe._auto.parts.part import Part
from rpe._auto.rows import StoredRows
from rpe._auto.views.view import View
from rpe._scoring.scaling import Scaling
from rpe._training.data import Training
from rpe._training.runner import Runner


class Task(NamedTuple):
    """What a member is fitted to."""

    view: View
    seen: Training  # as the view gives it
    order: np.ndarray  # every row, with those of a group adjacent. The mixture stores them in this order.
    seed: int
    runner: Runner


class Sample(NamedTuple):
    """Some rows of a study that is too large to view at once. They are the ones that the mixture stores."""

    view: View
    seen: np.ndarray  # as the view gives them
    rows: np.ndarray  # their numbers in the study
    study: Training  # its X is not used

    def scaling(self) -> Scaling:
        return Scaling.of(self.seen, self.view.standardised, self.study.scaling_weights(self.rows))


class Member(NamedTuple):
    """A fitted member. Of its variants, the stack uses one."""

    name: str
    held_out: np.ndarray  # [variant, row, class]: scores from fits that saw nothing of the row's group
    favoured: bool = False  # known to do best on such data, so that others must be clearly better to take its weight


class Weight(NamedTuple):
    """What the stack gives a member. A factor of 0 drops it."""

    variant: int
    factor: float


@dataclass(frozen=True)
class MemberSet:
    """The members of one learner on one view. They make one part between them."""

    view: View
    members: list[Member]

    def part(self, weights: list[Weight], rows: StoredRows | None) -> Part:
        """Given one weight for each member, not all of them 0."""
        raise NotImplementedError


class Line(NamedTuple):
    """Scores are features @ coefficients.T + intercept."""

    coefficients: np.ndarray  # [class, feature]
    intercept: np.ndarray


class Regression:
    """One or more ridge regressions, or *systems*, of the class indicators. `regression.FoldedFit` solves them."""

    names: list[str]  # of the members
    centres: list[np.ndarray]  # for each system, roughly the mean of each feature
    costly_to_read = False

    def penalties(self) -> Iterator[np.ndarray]:
        """For each system, the matrix P in its penalty, coefficients @ P @ coefficients."""
        raise NotImplementedError

    def read(self, seen: np.ndarray) -> np.ndarray:
        """The work on some rows that all the systems share. The next call may overwrite it, as it may the features."""
        raise NotImplementedError

    def features(self, reading: np.ndarray) -> Iterator[np.ndarray]:
        """For each system, [row, feature]."""
        raise NotImplementedError

    def scorer(self, lines: list[Line], used: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function from a reading to scores[member, row, class]. `used` masks the rows that gave the lines."""
        raise NotImplementedError

    def member_set(self, lines: list[Line], held_out: np.ndarray) -> MemberSet:
        """From the fit to every row, and held-out scores[member, row, class]."""
        raise NotImplementedError


class Learner:
    #: Whether each member costs a large system of equations, so that only a few can be fitted to many rows.
    costly = False

    @property
    def name(self) -> str:
        """It keys the seed, so it must differ from those of the other learners on the same view."""
        raise NotImplementedError

    def values_kept(self, n_rows: int, n_classes: int) -> float:
        """Roughly the float64 values that its members hold, with those that the stack needs for it."""
        raise NotImplementedError

    def only(self, losses: dict[int, np.ndarray]) -> "Learner":
        """One that fits just these members, each in one variant. It is given their variants' held-out losses."""
        return self

    def fit(self, task: Task) -> MemberSet:
        raise NotImplementedError

    def regressions(self, sample: Sample) -> list[Regression] | None:
        """How to fit a large study a piece at a time. None if `fit` serves for any number of rows."""
        return None
