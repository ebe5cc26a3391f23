"""A random projection ensemble as a member of the mixture."""

from dataclasses import dataclass, replace

import numpy as np

from rpe._auto.members.learner import Learner, Member, MemberSet, Task, Weight
from rpe._auto.parts.part import EnsemblePart, Part
from rpe._auto.rows import StoredRows
from rpe._ensemble.fit import fit_votes
from rpe._ensemble.model import Ensemble
from rpe._ensemble.settings import Settings


@dataclass(frozen=True)
class EnsembleMembers(MemberSet):
    ensemble: Ensemble

    def part(self, weights: list[Weight], rows: StoredRows | None) -> Part:
        return EnsemblePart(view=self.view, weight=weights[0].factor, ensemble=self.ensemble)


@dataclass(frozen=True)
class EnsembleLearner(Learner):
    """Its ``standardize`` follows the view."""

    settings: Settings

    @property
    def name(self) -> str:
        settings = self.settings
        drawn = "refined " if settings.n_refinements else "screened " if settings.screening else ""
        return f"{settings.base.title}, {drawn}{settings.projection.replace('haar', 'Haar')}, d={settings.d}"

    def values_kept(self, n_rows: int, n_classes: int) -> float:
        return 2 * n_rows * n_classes + self.settings.n_blocks * n_classes * 3 * self.settings.d

    def fit(self, task: Task) -> MemberSet:
        settings = replace(self.settings, standardize=task.view.standardised)
        fitted = fit_votes(task.seen, settings, task.seed, task.runner)
        if (shares := fitted.out_of_bag) is None:
            return MemberSet(task.view, [])
        held_out = np.where(np.isnan(shares), np.nanmean(shares, axis=0), shares)
        return EnsembleMembers(task.view, [Member(self.name, held_out[None].astype(np.float32))], fitted.ensemble)
