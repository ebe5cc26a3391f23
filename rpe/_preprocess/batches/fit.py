"""Corrects the batches of the training rows. A correction uses no labels, which would leak into the held-out scores.

So a batch that is mostly of one class loses some of that class's effect. The members allow for that, by giving each
batch its own intercept.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data, dense_columns, evenly_spaced
from rpe._limits import require_memory
from rpe._preprocess.batches.matching import LEAST_ROWS, Batch, Target, find_floors, match, shared_floors
from rpe._preprocess.batches.model import BatchCorrection
from rpe._preprocess.batches.screening import N_PROBES, fit_screen, sound_moments
from rpe._preprocess.step import Rows
from rpe._scoring.moments import Moments, in_chunks, merge
from rpe._training.data import Training
from rpe._training.replicate_weights import intraclass_correlation, replicate_weights

#: Batches whose means vary by less than this fraction of what chance gives were centred by the caller. Their rows then
#: give each other away, unless each batch has its intercept.
CENTRED = 0.7
#: A batch whose means agree with the others' may have this fraction of its spreads off by more than SLIGHT_STRETCH.
SLIGHT_STRETCH, STRETCHED_BY_CHANCE = 1.5, 0.001
#: Of the test for batches that differ in their mix of classes.
LEVEL = 0.05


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


def _is_slight(correction: BatchCorrection, certainty: float) -> bool:
    """Whether it moves no mean, and changes spreads no more than heavy tails do by chance in a few rows."""
    is_stretched = (correction.scale > SLIGHT_STRETCH) | (correction.scale < 1 / SLIGHT_STRETCH)
    is_moved = certainty or (correction.origin != correction.destination).any()
    return bool(not is_moved and is_stretched.mean() <= STRETCHED_BY_CHANCE)


def _find_corrections(X: Data, by_batch: list[np.ndarray], groups: np.ndarray) -> list[BatchCorrection] | None:
    """None if the batches differ as a random division of one study would: by no more than chance, and by no less."""
    batches = [_measure(X, rows, groups) for rows in by_batch]
    target, total = _common_target([each.moments for each in batches]), sum(1 / each.looseness for each in batches)
    # The target is partly each batch, and so nearer to it than to a new one.
    batches = [each._replace(looseness=max(each.looseness - 1 / total, 1e-12)) for each in batches]
    matches, varies = [match(each, target) for each in batches], target.deviation > 0
    if all(_is_slight(*each) for each in matches) and varies.any():
        shifts = np.array(
            [(each.moments.mean / 2 - target.mean / 2)[varies] / target.deviation[varies] for each in batches]
        )
        if np.mean(np.square(2 * shifts).mean(axis=1) / [each.looseness for each in batches]) > CENTRED:
            return None
    require_memory(
        12 * X.shape[0] * np.isnan(target.floors).sum(), "Correcting batches makes X dense. Use fewer columns."
    )
    return [correction for correction, _ in matches]


def _apply(X: Data, by_batch: list[np.ndarray], corrections: list[BatchCorrection]) -> Data:
    pieces = (
        (chunk, correction.apply(Rows(X[chunk]), 1).values)
        for rows, correction in zip(by_batch, corrections)
        for chunk in in_chunks(rows, X.shape[1])
    )
    if is_sparse(X):
        stacked = sparse.vstack([sparse.csr_array(values) for _, values in pieces], format="csr")
        return stacked[np.argsort(np.concatenate(by_batch))]
    out = np.empty(X.shape)
    for chunk, values in pieces:
        out[chunk] = values
    return out


def _go_with_class(data: Training) -> bool:
    """By the chi-squared test."""
    explained = 1 - data.contrast() / (replace(data, batches=None).contrast() + 1e-300)
    n_contrasts = data.n_classes - 1
    return chdtrc((len(data.rows_by_batch) - 1) * n_contrasts, data.evidence.sum() * n_contrasts * explained) < LEVEL


def correct_batches(data: Training) -> Training:
    """With an X in which the batches are alike, and which is sparse if X is. Batches that play no part are dropped."""
    X, by_batch = data.X, data.rows_by_batch
    if len(by_batch) == 1:
        return replace(data, batches=None)
    if is_sparse(X):  # an empty column needs nothing
        X = X[:, (used := np.union1d(X.indices, [0]).astype(X.indices.dtype))]
    if (corrections := _find_corrections(X, by_batch, data.group_of)) is None:
        return data if _go_with_class(data) else replace(data, batches=None)
    X = _apply(X, by_batch, corrections)
    return replace(data, X=sparse.csr_array((X.data, used[X.indices], X.indptr), data.X.shape) if is_sparse(X) else X)
