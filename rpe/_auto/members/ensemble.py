"""A random projection ensemble as a member of the mixture."""

from dataclasses import dataclass, replace

import numpy as np

from rpe._auto.members.learner import Learner, Member, MemberSet, Task, Weight
from rpe._auto.parts.part import EnsemblePart, Part
from rpe._auto.rows import StoredRows
from rpe._ensemble.fit import fit_votes
from rpe._ensemble.model import Ensemble
from rpe._ensemble.settings import Settings
from rpe._training.data import Training
from rpe._training.splits import N_FOLDS, deal_folds, part_of


@dataclass(frozen=True)
class EnsembleMembers(MemberSet):
    ensemble: Ensemble

    def part(self, weights: list[Weight], rows: StoredRows | None) -> Part:
        return EnsemblePart(view=self.view, weight=weights[0].factor, ensemble=self.ensemble)


def _within_batches(data: Training) -> Training:
    """Every batch gets the same mean, so that a discriminant sees only the differences within each."""
    if data.batches is None:
        return data
    X, mean = data.X.copy(), np.average(data.X, axis=0, weights=data.scaling_weights(np.arange(len(data.y))))
    for rows in data.rows_by_batch:
        X[rows] += mean - np.average(X[rows], axis=0, weights=data.scaling_weights(rows))
    return replace(data, X=X)


def _shares_by_folds(task: Task, settings: Settings) -> np.ndarray | None:
    """In place of out-of-bag votes. Those come from rows that were centred with the held-out row, and give it away."""
    data, folds = task.seen, deal_folds(task.seen, task.seed)
    shares, few = (
        np.full((len(data.y), data.n_classes), np.nan),
        replace(settings, n_blocks=-(-settings.n_blocks // N_FOLDS)),
    )
    for fold in np.unique(folds):
        part = part_of(data, np.flatnonzero(folds != fold), with_X=True)
        if part is not None and part.n_classes == data.n_classes:
            ensemble = fit_votes(_within_batches(part), few, task.seed + int(fold), task.runner).ensemble
            shares[folds == fold] = ensemble.shares(data.X[folds == fold], 1) - part.priors + data.priors
    return None if np.isnan(shares).all() else shares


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
        fitted = fit_votes(_within_batches(task.seen), settings, task.seed, task.runner)
        shares = fitted.out_of_bag if task.seen.batches is None else _shares_by_folds(task, settings)
        if shares is None:
            return MemberSet(task.view, [])
        held_out = np.where(np.isnan(shares), np.nanmean(shares, axis=0), shares)
        return EnsembleMembers(task.view, [Member(self.name, held_out[None].astype(np.float32))], fitted.ensemble)
