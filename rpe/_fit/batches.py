"""Fits a classifier to several studies, sites or instruments, and judges it on batches that it has not seen.

The batches are corrected without their labels, which would leak into the held-out scores.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from rpe._fit.data import Training
from rpe._fit.mixture.fit import FittedMixture
from rpe._fit.noisy_means import with_noisy_means
from rpe._fit.refits import held_out_scores
from rpe._fit.replicate_weights import correlation_within_groups, replicate_weights
from rpe._limits import require_memory
from rpe._models.matching import Target, find_floors, match, shared_floors
from rpe._models.moments import Moments, in_chunks, merge, weighted_moments
from rpe._models.stage.step import Rows
from rpe._tables.table import Data, is_sparse

#: With more batches than this, several are held out together. Each fold costs a whole fit.
MOST_FOLDS = 5
#: Where holding out a batch's groups would take over this fraction of the other batches' rows, as when each sample was
#: measured on every instrument, they are held out in N_PARTS turns. More turns train on more rows, and cost a fit each.
MOST_RELATED, N_PARTS = 1 / 3, 3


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


def _deal(batches: np.ndarray, n_folds: int) -> np.ndarray:
    """Each row's fold. The largest batch that is left goes to the emptiest fold."""
    sizes, loads = np.bincount(batches), np.zeros(n_folds)
    folds = np.empty(len(sizes), np.int64)
    for batch in np.argsort(-sizes, kind="stable"):
        folds[batch] = loads.argmin()
        loads[folds[batch]] += sizes[batch]
    return folds[batches]


def batch_splits(
    batches: np.ndarray, groups: np.ndarray, y: np.ndarray, most_folds: int = MOST_FOLDS
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and held-out rows that share no batch and no group. Each row is held out once."""
    folds = _deal(batches, min(most_folds, batches.max() + 1))
    for held in (folds == fold for fold in range(folds.max() + 1)):
        own, firsts = np.unique(groups[held], return_index=True)
        n_parts = min(N_PARTS, len(own)) if np.isin(groups[~held], own).mean() > MOST_RELATED else 1
        own = own[np.argsort(y[held][firsts], kind="stable")]
        for part in range(n_parts):
            related = np.isin(groups, own[part::n_parts])
            yield np.flatnonzero(~held & ~related), np.flatnonzero(held & related)


def fit_across_batches(
    data: Training, fit: Callable[[Training], FittedMixture], seed: int, n_jobs: int
) -> FittedMixture:
    """`data` is corrected. The held-out scores come from fits to the other batches, and set how sure the model is."""
    assert data.batches is not None
    if not data.batches.any():
        return fit(replace(data, batches=None))

    def fit_part(batches: np.ndarray, part: Training) -> FittedMixture:
        return fit(replace(part, X=with_noisy_means(part.X, batches, part.group_of, seed), batches=None))

    scores = np.empty((len(data.y), data.n_classes))
    for train, held in batch_splits(data.batches, data.group_of, data.y):
        scores[held] = held_out_scores(data, train, held, partial(fit_part, data.batches[train]), n_jobs)
    return fit_part(data.batches, data)._replace(held_out=scores)
