"""Held-out scores for a study in batches. They should say what to expect in a batch that the model has not seen."""

import numpy as np

from rpe._auto.refitting import refitted_scores
from rpe._auto.settings import AutoSettings
from rpe._core.common.algebra import matmul
from rpe._training.contrasts import class_contrasts
from rpe._training.data import Training
from rpe._training.runner import Runner
from rpe._training.splits import deal_batches

#: The batches are dealt into this many folds. Each costs a fit to the others.
N_FOLDS = 2
#: A fit to less than this fraction of the study's contrast, or to less than that of 30 rows in two equal classes, would
#: understate the model too far.
LEAST_FRACTION, LEAST_CONTRAST = 0.2, 15.0


def teach_enough(data: Training, rows: np.ndarray) -> bool:
    """Whether a fit to these rows alone can stand for one to the study."""
    least = max(LEAST_FRACTION * data.contrast(), LEAST_CONTRAST)
    return data.contrast(rows) >= least and len(np.unique(data.y[rows])) == data.n_classes


def score_other_batches(data: Training, held_out: np.ndarray, settings: AutoSettings, runner: Runner) -> np.ndarray:
    """Each row's scores from a fit without its batch or its subject.

    Where too little would be left to learn from, as when every subject is in every batch, they stay as in `held_out`.
    """
    scores, folds = held_out.copy(), deal_batches(data.batch_of, N_FOLDS)
    for fold in range(folds.max() + 1):
        held = np.flatnonzero(folds == fold)
        train = np.flatnonzero(~np.isin(data.group_of, data.group_of[held]))
        if teach_enough(data, train):
            scores[held] = refitted_scores(data, train, held, settings, runner)
    return scores


def on_one_level(scores: np.ndarray, data: Training) -> np.ndarray:
    """Gives each batch's held-out scores the mean that its mix of classes should have, as `Model.adapt` does."""
    if data.batches is None:
        return scores
    weights, levelled = data.evidence, scores.copy()
    for rows in data.rows_by_batch:
        levelled[rows] -= np.average(scores[rows], axis=0, weights=weights[rows])
    sizes = data.cell_sizes(weights)
    effects = class_contrasts(sizes, matmul(np.eye(data.n_classes)[data.y].T * weights, levelled))
    levelled += matmul(sizes / sizes.sum(axis=1, keepdims=True), effects)[data.batches]
    # The mixture's own scores are about the priors for rows whose classes are mixed as in the study.
    return levelled + data.priors
