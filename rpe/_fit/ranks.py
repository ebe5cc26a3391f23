"""Turns the scores of held-out rows into `Ranks`, for typicality and for prediction sets."""

import numpy as np

from rpe._models.ranks import Ranks

#: The most scores that are kept. More would make p-values finer than 0.001, and the file larger.
MOST_SCORES = 1000


def group_weights(groups: np.ndarray) -> np.ndarray:
    """Weights under which each group counts once. A lone group has no other to be like, so its rows count alone."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.ones(len(groups)) if len(sizes) == 1 else 1 / sizes[numbers]


def fit_ranks(scores: np.ndarray, weights: np.ndarray) -> Ranks:
    """Beyond MOST_SCORES, runs of about equal weight are merged into their highest, which can only raise a p-value."""
    order = np.argsort(scores, kind="stable")
    scores, weights = scores[order], weights[order]
    if len(scores) <= MOST_SCORES:
        return Ranks(scores, weights)
    before = np.cumsum(weights) - weights
    starts = np.unique(np.floor(before / weights.sum() * MOST_SCORES), return_index=True)[1]
    return Ranks(np.maximum.reduceat(scores, starts), np.add.reduceat(weights, starts))
