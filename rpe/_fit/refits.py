"""Judges a mixture by whole fits to parts of the rows, where its own held-out scores would flatter it.

That is so for a new batch, and for columns that were chosen on the same rows.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rpe._fit.data import Training
from rpe._fit.mixture.fit import FittedMixture


def part_of(data: Training, rows: np.ndarray, with_X: bool) -> Training | None:
    """Some rows, with the classes that they hold numbered anew. None if there is nothing to learn from them."""
    present, codes = np.unique(data.y[rows], return_inverse=True)
    if len(present) < 2 or not (weights := data.class_weights[present]).any():
        return None
    return replace(data.take(rows, with_X), y=codes, class_weights=weights / weights.max())


def held_out_scores(
    data: Training, train: np.ndarray, held: np.ndarray, fit: Callable[[Training], FittedMixture], n_jobs: int
) -> np.ndarray:
    """Scores about the study's priors, and not the fold's, which lean against the rows that it holds out.

    A class that the training rows lack keeps its prior, since nothing is known of it.
    """
    scores = np.tile(data.priors, (len(held), 1))
    if (part := part_of(data, train, with_X=True)) is not None:
        scores[:, np.unique(data.y[train])] += fit(part).mixture.scores(data.X[held], n_jobs) - part.priors
    return scores
