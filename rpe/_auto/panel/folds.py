"""Judges a panel by choosing and fitting again in each fold.

The chosen columns separate the rows that chose them even if the labels are noise. So nothing that the last fit holds
out is trusted: the held-out scores, how sure the model is, the prediction sets and typicality all come from the folds.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rpe._auto.batches import teach_enough
from rpe._auto.panel.choice import Chooser
from rpe._auto.refitting import refitted_scores
from rpe._auto.settings import AutoSettings
from rpe._inputs.table import dense_columns
from rpe._preprocess.fit import through_stage
from rpe._training.data import Training
from rpe._training.runner import Runner
from rpe._training.splits import batch_splits, deal_folds
from rpe._uncertainty.ranks import group_weights
from rpe._uncertainty.typicality.fit import fit_typicality, measure_held_out, profile_of, rank_held_out
from rpe._uncertainty.typicality.model import Typicality
from rpe._uncertainty.typicality.profile import N_MEASURES

#: Each fold costs a choice and a small fit. More overstate the error less, but so share their lucky columns that noise
#: gets a good score more often.
N_FOLDS = 5
#: Beyond MANY_GROUPS, FEW_FOLDS take half the time, and a fit to fewer rows is hardly worse.
FEW_FOLDS, MANY_GROUPS = 3, 1000


class Checked(NamedTuple):
    """Each training row under the panel of a fold that did not see it."""

    scores: np.ndarray
    measures: np.ndarray | None  # of typicality; None if no row could be held out


def _splits(data: Training, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Whole batches are held out if the others always have enough to teach."""
    if data.batches is not None and data.batches.any():
        splits = list(batch_splits(data.batches, data.group_of, data.y))
        if all(teach_enough(data, train) for train, _ in splits):
            return splits
    folds = deal_folds(data, seed, N_FOLDS if data.n_groups <= MANY_GROUPS else FEW_FOLDS)
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]


def narrowed(data: Training, columns: np.ndarray) -> Training:
    return replace(data, X=dense_columns(data.X, columns))


def check_panel(data: Training, chooser: Chooser, settings: AutoSettings, runner: Runner) -> Checked:
    splits = _splits(data, settings.seed)
    scores, measures = np.empty((len(data.y), data.n_classes)), np.full((len(data.y), N_MEASURES), np.nan)
    with runner.progress(len(splits), "fold") as bar:
        for train, held in splits:
            seen = through_stage(narrowed(data, chooser.choose(train)), settings.stage, runner.n_threads).data
            scores[held] = refitted_scores(seen, train, held, settings, runner)
            if len(train):
                measures[held] = measure_held_out(
                    profile_of(seen.with_gaps, data.y, train, groups=data.group_of), seen.with_gaps[held]
                )
            bar.advance(1)
    return Checked(scores, measures if all(len(train) for train, _ in splits) else None)


def typicality_of_panel(data: Training, checked: Checked, seed: int) -> Typicality:
    if checked.measures is None:
        return fit_typicality(data, seed)
    profile = profile_of(data.with_gaps, data.y, np.arange(len(data.y)), groups=data.group_of)
    return rank_held_out(profile, checked.measures, group_weights(data.group_of))
