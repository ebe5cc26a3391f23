"""Corrects the batches of the training rows.

The batches are corrected without their labels, which would leak into the held-out scores.
"""

import numpy as np
from scipy import sparse

from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data
from rpe._limits import require_memory
from rpe._preprocess.batches.matching import Target, find_floors, match, shared_floors
from rpe._preprocess.step import Rows
from rpe._scoring.moments import Moments, in_chunks, merge, weighted_moments
from rpe._training.replicate_weights import correlation_within_groups, replicate_weights


def _batch_moments(X: Data, rows: np.ndarray, groups: np.ndarray) -> Moments:
    return weighted_moments(X, rows, replicate_weights(groups[rows], correlation_within_groups(X, rows, groups)))


def _common_target(moments: list[Moments]) -> Target:
    """The mean of all rows, the pooled spread within batches, and the floors at zero that every batch keeps to.

    Zeros are worth keeping, for the views of sparse data. Another floor is not, since the model has yet to learn it.
    """
    whole = merge(moments)
    floors = candidates = np.where(find_floors(whole) == 0, 0, np.nan)
    for each in moments:
        floors = np.where(np.isnan(shared_floors(each, candidates)), np.nan, floors)
    return Target(whole.mean, merge(each._replace(mean=whole.mean) for each in moments).deviation, floors)


def correct_batches(X: Data, batches: np.ndarray, groups: np.ndarray) -> Data:
    """A copy in which the batches are alike. It is sparse if X is, and if most columns keep their zeros."""
    (n, p), order = X.shape, np.argsort(batches, kind="stable")
    by_batch = np.split(order, np.cumsum(np.bincount(batches))[:-1])
    moments = [_batch_moments(X, rows, groups) for rows in by_batch]
    target = _common_target(moments)
    corrections = (match(each, target) for each in moments)
    pieces = (
        (chunk, correction.apply(Rows(X[chunk]), 1).values)
        for rows, correction in zip(by_batch, corrections)
        for chunk in in_chunks(rows, p)
    )
    if is_sparse(X) and (target.floors == 0).mean() > 0.5:
        return sparse.vstack([sparse.csr_array(values) for _, values in pieces], format="csr")[np.argsort(order)]
    require_memory(8 * n * p, "Correcting the batches makes a dense copy of X. Fit on fewer columns.")
    out = np.empty((n, p))
    for chunk, values in pieces:
        out[chunk] = values
    return out
