"""`_core/common/filling.pyx`, as a graph."""

import numpy as np

from rpe._io.onnx.graph import Tensor, concatenate
from rpe._preprocess.filling.model import Imputer
from rpe._scoring.scaling import FARTHEST


def nearest_known(gaps: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """For each gap, the place of the nearest value before it, or -1, and of the nearest after it, or `length`."""
    known = (~gaps).cast(float)
    ranks = known.cumsum()
    # by_rank[k] is one more than the place of the k-th value, and 0 if there is none.
    slots, places = (ranks * known).cast(np.int64), known * np.arange(1, length + 1)
    by_rank = (0 * known).pad(1, 1).op("ScatterElements", slots, places, axis=-1, reduction="add")
    after = by_rank.take_along(ranks + 1)
    return by_rank.take_along(ranks) - 1, (after > 0).where(after - 1, length)


def _inverse(matrices: Tensor, rank: int) -> Tensor:
    """By Gauss-Jordan elimination, since ONNX has no solver. Positive definite matrices need no pivoting."""
    identity = np.eye(rank)
    both = concatenate([matrices, 0 * matrices + identity])
    for k in range(rank):
        column, row = both.slice(k, k + 1), both.slice(k, k + 1, axis=1)
        both = both - (column - identity[:, [k]]) * (row / row.slice(k, k + 1))
    return both.slice(rank, 2 * rank)


def _from_neighbours(residuals: Tensor, gaps: Tensor, smoothness: float, width: int) -> Tensor:
    """The mean of an autoregression in each gap, given its nearest values on either side."""
    before, after = nearest_known(gaps, width)
    left, right = (residuals.pad(1, 1).take_along(each + 1) for each in (before, after))
    a = (gaps & (before >= 0)).where(smoothness ** (np.arange(width) - before), 0)
    b = (gaps & (after < width)).where(smoothness ** (after - np.arange(width)), 0)
    return (a * (1 - b * b) * left + b * (1 - a * a) * right) / (1 - a * a * b * b)


def fill_gaps(imputer: Imputer, values: Tensor, gaps: Tensor, reliance: np.ndarray) -> tuple[Tensor, Tensor]:
    """The described columns without gaps, and [row, 1]: the reliance that fell on the gaps."""
    (width, rank), noise, varies = imputer.loadings.shape, imputer.noise, imputer.deviation > 0
    loadings, is_used = values.like(imputer.loadings), ~gaps & varies
    z = is_used.where(((values - imputer.mean) / np.where(varies, imputer.deviation, 1)).clip(-FARTHEST, FARTHEST), 0)
    outer = (loadings.reshape(rank, 1) * loadings.reshape(1, rank)).reshape(rank * rank)
    inverse = _inverse(((~gaps).cast(float) @ outer).reshape(rank, rank) + noise * np.eye(rank), rank)
    expected = ((z @ loadings).reshape(1, rank) @ inverse).reshape(rank) @ loadings.transpose(1, 0)
    if imputer.smoothness > 0:
        expected = expected + _from_neighbours(is_used.where(z - expected, 0), gaps, imputer.smoothness, width)
    lost = gaps.where(reliance, 0)
    if imputer.discounts:
        variances = noise + np.square(imputer.loadings, dtype=float).sum(axis=1)
        lost = lost * (1 + inverse.reshape(rank * rank) @ outer.transpose(1, 0)) * (noise / variances)
    return gaps.where(imputer.mean + expected * imputer.deviation, values), lost.reduce("Sum")
