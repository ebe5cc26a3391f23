"""A random projection ensemble as a member of the mixture."""

from dataclasses import dataclass, replace

import numpy as np

from rpe._fit.ensemble.fit import fit_votes
from rpe._fit.ensemble.settings import Settings
from rpe._fit.mixture.members import Award, Entrant, Entry, MemberKind, Task
from rpe._models.ensemble.ensemble import Ensemble
from rpe._models.mixture.parts import EnsemblePart, Part
from rpe._models.mixture.rows import StoredRows


@dataclass(frozen=True)
class EnsembleEntry(Entry):
    ensemble: Ensemble

    def part(self, awards: list[Award], rows: StoredRows | None) -> Part:
        return EnsemblePart(view=self.view, weight=awards[0].factor, ensemble=self.ensemble)


@dataclass(frozen=True)
class EnsembleKind(MemberKind):
    """Its ``standardize`` follows the view."""

    settings: Settings

    @property
    def name(self) -> str:
        settings = self.settings
        drawn = "refined " if settings.n_refinements else "screened " if settings.screening else ""
        return f"{settings.base.title}, {drawn}{settings.projection.replace('haar', 'Haar')}, d={settings.d}"

    def values_kept(self, n_rows: int, n_classes: int) -> float:
        return 2 * n_rows * n_classes + self.settings.n_blocks * n_classes * 3 * self.settings.d

    def fit(self, task: Task) -> Entry:
        settings = replace(self.settings, standardize=task.view.standardised)
        fitted = fit_votes(task.seen, settings, task.seed, task.runner)
        if (shares := fitted.out_of_bag) is None:
            return Entry(task.view, [])
        held_out = np.where(np.isnan(shares), np.nanmean(shares, axis=0), shares)
        return EnsembleEntry(task.view, [Entrant(self.name, held_out[None].astype(np.float32))], fitted.ensemble)
