"""What every kind of member provides, to compete for weight in the mixture."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpe._fit.data import Training
from rpe._fit.runner import Runner
from rpe._models.mixture.parts import Part
from rpe._models.mixture.rows import StoredRows
from rpe._models.mixture.views.view import View
from rpe._models.scaling import Scaling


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


class Entrant(NamedTuple):
    """A fitted member. Of its variants, the stack uses one."""

    name: str
    held_out: np.ndarray  # [variant, row, class]: scores from fits that saw nothing of the row's group
    favoured: bool = False  # known to do best on such data, so that others must be clearly better to take its weight


class Award(NamedTuple):
    """What the stack gives an entrant. A factor of 0 drops it."""

    variant: int
    factor: float


@dataclass(frozen=True)
class Entry:
    """The entrants of one kind on one view. They make one part between them."""

    view: View
    entrants: list[Entrant]

    def part(self, awards: list[Award], rows: StoredRows | None) -> Part:
        """Given one award for each entrant, not all of them 0."""
        raise NotImplementedError


class Line(NamedTuple):
    """Scores are features @ coefficients.T + intercept."""

    coefficients: np.ndarray  # [class, feature]
    intercept: np.ndarray


class Regression:
    """One or more ridge regressions, or *systems*, of the class indicators. `regression.FoldedFit` solves them."""

    names: list[str]  # of the entrants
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
        """A function from a reading to scores[entrant, row, class]. `used` masks the rows that gave the lines."""
        raise NotImplementedError

    def entry(self, lines: list[Line], held_out: np.ndarray) -> Entry:
        """From the fit to every row, and held-out scores[entrant, row, class]."""
        raise NotImplementedError


class MemberKind:
    #: Whether each entrant costs a large system of equations, so that only a few can be fitted to many rows.
    costly = False

    @property
    def name(self) -> str:
        """It keys the seed, so it must differ from those of the other kinds on the same view."""
        raise NotImplementedError

    def values_kept(self, n_rows: int, n_classes: int) -> float:
        """Roughly the float64 values that an entry holds, with those that the stack needs for it."""
        raise NotImplementedError

    def only(self, losses: dict[int, np.ndarray]) -> "MemberKind":
        """The kind that fits just these entrants, each in one variant. It is given their variants' held-out losses."""
        return self

    def fit(self, task: Task) -> Entry:
        raise NotImplementedError

    def regressions(self, sample: Sample) -> list[Regression] | None:
        """How to fit a large study a piece at a time. None if `fit` serves for any number of rows."""
        return None
