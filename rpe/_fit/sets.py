"""Calibrates prediction sets. `_models.sets` gives the method."""

import numpy as np

from rpe._fit.ranks import fit_ranks
from rpe._models.sets import Sets, surprise


def fit_sets(held_out: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Sets:
    """`held_out` has each row's probabilities from a fit that saw nothing of its group.

    Within a class, each group counts once.
    """
    by_class = []
    for k in range(held_out.shape[1]):
        own = np.flatnonzero(y == k)
        _, numbers, sizes = np.unique(groups[own], return_inverse=True, return_counts=True)
        by_class.append(fit_ranks(surprise(held_out[own, k]), 1 / sizes[numbers]))
    return Sets(tuple(by_class))
