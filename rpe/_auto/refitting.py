"""Scores some rows under a whole fit to others."""

import numpy as np

from rpe._auto.mixture import fit_mixture
from rpe._auto.settings import AutoSettings
from rpe._core.common.algebra import matmul
from rpe._inputs.table import Data, dense, nonzeros_by_column
from rpe._training.contrasts import class_contrasts
from rpe._training.data import Training
from rpe._training.runner import Runner
from rpe._training.splits import part_of


def _as_adapted(data: Training, part: Training, known: np.ndarray, held: np.ndarray) -> Data:
    """The `held` rows, with each batch moved to where `part` would have its mix of the `known` classes.

    Centring took a lopsided batch away from there, and members whose votes saturate would lose sight of its classes.
    A table that is mostly zeros keeps them, as it does in `Model.adapt`.
    """
    if data.batches is None or 2 * nonzeros_by_column(data.X).sum() < np.prod(data.X.shape):
        return data.X[held]
    training, Y = dense(part.X), np.eye(part.n_classes)[part.y]
    differences = sum(matmul(Y[rows].T, training[rows] - training[rows].mean(axis=0)) for rows in part.rows_by_batch)
    effects = class_contrasts(part.cell_sizes(np.ones(len(Y))), np.asarray(differences))
    X, centre = np.array(dense(data.X[held])), training.mean(axis=0)
    for batch in np.unique(data.batches[held]):
        rows = data.rows_by_batch[batch]
        mix = (data.y[rows, None] == known).mean(axis=0, keepdims=True)
        target = centre + matmul(mix, effects)[0]
        X[data.batches[held] == batch] += target - dense(data.X[rows]).mean(axis=0)
    return X


def refitted_scores(
    data: Training, train: np.ndarray, held: np.ndarray, settings: AutoSettings, runner: Runner
) -> np.ndarray:
    """The scores of the `held` rows under a whole fit to the `train` rows.

    They are about the study's priors, and not the fold's, which lean against the rows that it holds out.
    A class that the training rows lack keeps its prior, since nothing is known of it.
    """
    scores = np.tile(data.priors, (len(held), 1))
    if (part := part_of(data, train, with_X=True)) is not None:
        mixture, known = fit_mixture(part, settings, runner.quiet).mixture, np.unique(data.y[train])
        scores[:, known] += mixture.scores(_as_adapted(data, part, known, held), runner.n_threads) - part.priors
    return scores
