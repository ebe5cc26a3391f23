"""What every kind of member provides, to compete for weight in the mixture."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpe._fit.data import Training
from rpe._fit.runner import Runner
from rpe._models.mixture.parts import Part
from rpe._models.mixture.rows import StoredRows
from rpe._models.mixture.views.view import View


class Task(NamedTuple):
    """What a member is fitted to."""

    view: View
    seen: Training  # as the view gives it
    sample: np.ndarray  # the rows that the mixture stores, if it stores any; those of a group are adjacent
    seed: int
    runner: Runner


class Entrant(NamedTuple):
    """A fitted member. Of its variants, the stack uses one."""

    name: str
    held_out: np.ndarray  # [variant, row, class]: scores from fits that saw nothing of the row's group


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


class MemberKind:
    @property
    def name(self) -> str:
        """It keys the seed, so it must differ from those of the other kinds on the same view."""
        raise NotImplementedError

    def values_kept(self, n_rows: int, n_sampled: int, n_classes: int) -> float:
        """Roughly the float64 values that an entry holds, with those that the stack needs for it."""
        raise NotImplementedError

    def fit(self, task: Task) -> Entry:
        raise NotImplementedError
