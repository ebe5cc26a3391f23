"""The kinds of member that compete for weight in the mixture, and the commonest of them: an ensemble."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpe._fit.data import Training
from rpe._fit.ensemble.fit import fit_ensemble
from rpe._fit.ensemble.settings import Settings
from rpe._fit.runner import Runner
from rpe._models.ensemble.ensemble import Ensemble
from rpe._models.mixture.parts import EnsemblePart, Part
from rpe._models.mixture.views import View


class Entrant(NamedTuple):
    """A fitted member. Of its variants, the stack uses one."""

    name: str
    held_out: np.ndarray  # [variant, row, class]


class Award(NamedTuple):
    """What the stack gives an entrant. A factor of 0 drops it."""

    variant: int
    factor: float


@dataclass(frozen=True)
class Entry:
    """The entrants of one recipe, which make one part between them."""

    view: View
    entrants: list[Entrant]

    def part(self, awards: list[Award]) -> Part:
        """Given one award for each entrant, not all of them 0."""
        raise NotImplementedError


class MemberKind:
    @property
    def name(self) -> str:
        raise NotImplementedError

    def fit(self, view: View, seen: Training, seed: int, runner: Runner) -> Entry:
        """`seen` is the training set as the view gives it."""
        raise NotImplementedError


@dataclass(frozen=True)
class EnsembleEntry(Entry):
    ensemble: Ensemble

    def part(self, awards: list[Award]) -> Part:
        return EnsemblePart(self.view, awards[0].factor, self.ensemble)


@dataclass(frozen=True)
class EnsembleKind(MemberKind):
    settings: Settings

    @property
    def name(self) -> str:
        settings = self.settings
        kind = ("refined " if settings.n_refinements else "") + settings.projection.replace("haar", "Haar")
        return f"{settings.base.title}, {kind}, d={settings.d}"

    def fit(self, view: View, seen: Training, seed: int, runner: Runner) -> Entry:
        fitted = fit_ensemble(seen, self.settings, seed, runner)
        if (shares := fitted.out_of_bag) is None:
            return Entry(view, [])
        held_out = np.where(np.isnan(shares), np.nanmean(shares, axis=0), shares)
        return EnsembleEntry(view, [Entrant(self.name, held_out[None])], fitted.ensemble)
