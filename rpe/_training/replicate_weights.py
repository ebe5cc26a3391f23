"""Weighs rows for a step that learns from them without their labels, such as centring or scaling.

A subject with many replicates would pull a column's mean and spread toward itself, and so end up looking unlike the
others. Where one class has more replicates, that gives the class away to the held-out scores.
"""

import numpy as np

from rpe._inputs.table import Data, dense
from rpe._scoring.moments import moments_of
from rpe._training.disclosure import sizes_for_weights

#: The pairs of related rows that their correlation is measured on. More would hardly move it.
MOST_PAIRS = 50


def intraclass_correlation(X: Data, rows: np.ndarray, groups: np.ndarray) -> float:
    """That of some rows, averaged over the columns. 0 if they are all related, or none is.

    It compares the differences between two rows of a group with those between the first rows of two groups.
    """
    if len(np.unique(groups[rows])) in (1, len(rows)):
        return 0.0
    rows = rows[np.argsort(groups[rows], kind="stable")]
    same = groups[rows[1:]] == groups[rows[:-1]]
    firsts = rows[np.append(True, ~same)]

    def root_mean_squares(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        some = slice(None, None, -(-len(one) // MOST_PAIRS))
        halves = dense(X[one[some]]) / 2 - dense(X[other[some]]) / 2
        moments = moments_of(halves, np.arange(len(halves)))
        return np.where(moments.counts > 0, np.hypot(moments.mean, moments.deviation), np.nan)

    within, between = root_mean_squares(rows[1:][same], rows[:-1][same]), root_mean_squares(firsts[1:], firsts[:-1])
    known = (size := np.hypot(within, between)) > 0
    within, between = (np.square(each[known] / size[known]).sum() for each in (within, between))
    return float(1 - within / between) if between > within else 0.0


def correlation_within_groups(X: Data, rows: np.ndarray, groups: np.ndarray) -> float:
    """For `replicate_weights`. It is not measured, and is 0, if the groups are all of one size and so weigh alike."""
    return intraclass_correlation(X, rows, groups) if np.ptp(np.unique(groups[rows], return_counts=True)[1]) else 0.0


def replicate_weights(groups: np.ndarray, correlation: float) -> np.ndarray | None:
    """A row in a group of m weighs 1 / (1 + (m - 1) * correlation), as in generalised least squares.

    The weights average 1. None if they would all be equal.
    """
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    weights = 1 / (1 + (sizes_for_weights(sizes)[group_of] - 1) * correlation)
    return weights / weights.mean() if np.ptp(weights) else None
