"""Corrects the batches of the training rows. It sees no labels, which would leak into the held-out scores.

So a batch that is mostly of one class loses some of that class's effect. The members allow for that, by giving each
batch its own intercept.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data, dense_columns, evenly_spaced
from rpe._limits import require_memory
from rpe._preprocess.batches.matching import LEAST_ROWS, Batch, Target, find_floors, match, shared_floors
from rpe._preprocess.batches.screening import N_PROBES, fit_screen, sound_moments
from rpe._preprocess.step import Rows
from rpe._scoring.moments import Moments, in_chunks, merge
from rpe._training.data import Training
from rpe._training.replicate_weights import intraclass_correlation, replicate_weights


def probes_of(X: Data, rows: np.ndarray, groups: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
    """A few of the rows, each of another group unless they are all of one or two."""
    firsts = rows[np.unique(groups[rows], return_index=True)[1]]
    rows = firsts if len(firsts) >= LEAST_ROWS else rows
    return dense_columns(X[rows[evenly_spaced(len(rows), N_PROBES)]], columns)


def _measure(X: Data, rows: np.ndarray, groups: np.ndarray) -> Batch:
    """Its looseness is that of its own mean."""
    probes, correlation = probes_of(X, rows, groups), intraclass_correlation(X, rows, groups)
    screen, weights = fit_screen(probes), replicate_weights(groups[rows], correlation)
    moments = sound_moments(X, rows, np.ones(len(rows)) if weights is None else weights, screen, None)
    sizes = np.unique(groups[rows], return_counts=True)[1]
    return Batch(moments, screen.apply(probes), 1 / (sizes / (1 + (sizes - 1) * correlation)).sum())


def _common_target(moments: list[Moments]) -> Target:
    """The mean of all rows, the pooled spread within batches, and the floors at zero that every batch keeps to.

    Zeros are worth keeping, for the views of sparse data. Another floor is not, since the model has yet to learn it.
    """
    whole = merge(moments)
    floors = candidates = np.where(find_floors(whole) == 0, 0, np.nan)
    for each in moments:
        floors = np.where(np.isnan(shared_floors(each, candidates)), np.nan, floors)
    within = merge(each._replace(mean=whole.mean) for each in moments).deviation
    freedom = np.maximum(whole.counts - len(moments), 1)
    return Target(whole.mean, within * np.sqrt(whole.counts / freedom), floors)


def _corrected_pieces(X: Data, by_batch: list[np.ndarray], groups: np.ndarray) -> Iterator[tuple[np.ndarray, Data]]:
    batches = [_measure(X, rows, groups) for rows in by_batch]
    target, total = _common_target([each.moments for each in batches]), sum(1 / each.looseness for each in batches)
    require_memory(
        12 * X.shape[0] * np.isnan(target.floors).sum(), "Correcting batches makes X dense. Use fewer columns."
    )
    for rows, batch in zip(by_batch, batches):
        # The target is partly this batch, and so nearer to it than to a new one.
        correction, _ = match(batch._replace(looseness=max(batch.looseness - 1 / total, 1e-12)), target)
        for chunk in in_chunks(rows, X.shape[1]):
            yield chunk, correction.apply(Rows(X[chunk]), 1).values


def correct_batches(data: Training) -> Data:
    """X with its batches made alike. It is sparse if X is."""
    X, by_batch, groups = data.X, data.rows_by_batch, data.group_of
    if len(by_batch) == 1:
        return X
    if not is_sparse(X):
        out = np.empty(X.shape)
        for chunk, values in _corrected_pieces(X, by_batch, groups):
            out[chunk] = values
        return out
    used = np.union1d(X.indices, [0]).astype(X.indices.dtype)  # an empty column needs nothing
    pieces = [sparse.csr_array(values) for _, values in _corrected_pieces(X[:, used], by_batch, groups)]
    out = sparse.vstack(pieces, format="csr")[np.argsort(np.concatenate(by_batch))]
    return sparse.csr_array((out.data, used[out.indices], out.indptr), shape=X.shape)
