"""Fits a panel, and judges it by choosing and fitting again in each fold.

The chosen columns separate the rows that chose them even if the labels are noise. So nothing that the last fit holds
out is trusted: the held-out scores, how sure the model is, the prediction sets and typicality all come from the folds.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rpe._fit.batches import batch_splits
from rpe._fit.data import Training
from rpe._fit.fitted import Fitted
from rpe._fit.mixture.fit import FittedMixture
from rpe._fit.panel.choice import Chooser
from rpe._fit.ranks import group_weights
from rpe._fit.refits import held_out_scores
from rpe._fit.runner import Runner
from rpe._fit.splits import deal_folds
from rpe._fit.stage import StageSettings, fit_with_stage, through_stage
from rpe._fit.typicality.fit import fit_typicality, measure_held_out, profile_of, rank_held_out
from rpe._models.typicality.profile import N_MEASURES
from rpe._models.typicality.typicality import Typicality
from rpe._tables.table import dense_columns

#: Each fold costs a choice and a small fit. More overstate the error less, but so share their lucky columns that noise
#: gets a good score more often.
N_FOLDS = 5
#: Beyond MANY_GROUPS, FEW_FOLDS take half the time, and a fit to fewer rows is hardly worse.
FEW_FOLDS, MANY_GROUPS = 3, 1000

NOT_WITH_COUNTS = (
    "max_features cannot go with counts=True: a proportion needs its row's total, and so every column. Normalise the "
    "counts as the panel's own assay will, such as by reference genes, and pass counts=False."
)


class Checked(NamedTuple):
    """Each training row under the panel of a fold that did not see it."""

    scores: np.ndarray
    measures: np.ndarray | None  # of typicality; None if no row could be held out


def _splits(data: Training, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    if data.batches is not None and data.batches.any():
        return list(batch_splits(data.batches, data.group_of, data.y))
    folds = deal_folds(data, seed, N_FOLDS if data.n_groups <= MANY_GROUPS else FEW_FOLDS)
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]


def _narrowed(data: Training, columns: np.ndarray) -> Training:
    return replace(data, X=dense_columns(data.X, columns))


def _check(
    data: Training,
    chooser: Chooser,
    fit: Callable[..., FittedMixture],
    settings: StageSettings,
    seed: int,
    runner: Runner,
) -> Checked:
    splits, n_threads = _splits(data, seed), runner.n_threads
    scores, measures = np.empty((len(data.y), data.n_classes)), np.full((len(data.y), N_MEASURES), np.nan)
    with runner.progress(len(splits), "fold") as bar:
        for train, held in splits:
            seen = through_stage(_narrowed(data, chooser.choose(train)), settings, n_threads).data
            scores[held] = held_out_scores(seen, train, held, fit, n_threads)
            if len(train):
                measures[held] = measure_held_out(profile_of(seen.with_gaps, data.y, train), seen.with_gaps[held])
            bar.advance(1)
    return Checked(scores, measures if all(len(train) for train, _ in splits) else None)


def _typicality(data: Training, checked: Checked, seed: int) -> Typicality:
    if checked.measures is None:
        return fit_typicality(data, seed)
    profile = profile_of(data.with_gaps, data.y, np.arange(len(data.y)))
    return rank_held_out(profile, checked.measures, group_weights(data.group_of))


def fit_panel(
    data: Training,
    size: int,
    fit: Callable[..., FittedMixture],
    finish: Callable[[Training, FittedMixture, Typicality], Fitted],
    settings: StageSettings,
    seed: int,
    runner: Runner,
) -> Fitted:
    """A model, with its input stage, of at most `size` of the caller's columns.

    ``fit(data, runner=...)`` fits a mixture to rows that have left the stage. `finish` makes a model of it.
    """
    # Each fit is too small to be worth a progress bar, or a cluster's round trip.
    fit = partial(fit, runner=replace(runner, verbose=0, local=True))
    chooser = Chooser(data, size, seed)
    checked = _check(data, chooser, fit, settings, seed, runner)
    columns = chooser.choose(np.arange(len(data.y)))

    def fit_chosen(staged: Training) -> Fitted:
        fitted = fit(replace(staged, batches=None))
        report = [each | {"oob_error": np.nan} for each in fitted.report]
        return finish(
            staged, fitted._replace(held_out=checked.scores, report=report), _typicality(staged, checked, seed)
        )

    return fit_with_stage(_narrowed(data, columns), fit_chosen, settings, runner.n_threads)._replace(columns=columns)
