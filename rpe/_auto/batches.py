"""Judges a mixture on batches that it has not seen."""

from dataclasses import replace

import numpy as np

from rpe._auto.mixture import FittedMixture, fit_mixture
from rpe._auto.noisy_means import with_noisy_means
from rpe._auto.settings import AutoSettings
from rpe._training.data import Training
from rpe._training.runner import Runner
from rpe._training.splits import batch_splits, part_of


def _with_noisy_means(data: Training, batches: np.ndarray, seed: int) -> Training:
    return replace(data, X=with_noisy_means(data.X, batches, data.group_of, seed), batches=None)


def fit_across_batches(data: Training, settings: AutoSettings, runner: Runner) -> FittedMixture:
    """`data` is corrected. The held-out scores come from fits to the other batches, and set how sure the model is."""
    assert data.batches is not None
    scores = np.tile(data.priors, (len(data.y), 1))
    for train, held in batch_splits(data.batches, data.group_of, data.y):
        if (part := part_of(data, train, with_X=True)) is not None:
            fitted = fit_mixture(_with_noisy_means(part, data.batches[train], settings.seed), settings, runner)
            scores[np.ix_(held, np.unique(data.y[train]))] += (
                fitted.mixture.scores(data.X[held], runner.n_threads) - part.priors
            )
    return fit_mixture(_with_noisy_means(data, data.batches, settings.seed), settings, runner)._replace(held_out=scores)
