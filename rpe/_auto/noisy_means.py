"""Gives centred batches back the sampling noise of their means.

The rows of a centred batch sum to zero. In a wide table, a kernel can therefore rebuild a held-out row from the rest of
its batch, and read its class off theirs. The mixture would be weighted and calibrated on scores that mean nothing.
Adding a random mean to each batch, as noisy as the one that was removed, makes its rows independent again.
"""

import numpy as np

from rpe._core.common import algebra
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data
from rpe._preprocess.batches.matching import find_floors
from rpe._preprocess.batches.model import LARGEST
from rpe._scoring.moments import Moments, moments_of
from rpe._training.replicate_weights import intraclass_correlation

#: The rows that are predicted from one another. Fewer would take some of the structure of spectra for noise.
MOST_ROWS = 64


def unpredictable_fraction(rows: np.ndarray, columns: Moments) -> float:
    """How much of a typical row's variance the rows before it cannot explain: near 1 for genes, and 0 for spectra."""
    z = (rows / 2 - columns.mean / 2) / np.where(columns.deviation > 0, columns.deviation, np.inf)
    z /= np.sqrt(np.square(z).sum(axis=1, keepdims=True)) + 1e-300
    factor = algebra.cholesky(algebra.row_dots(z, z) + 1e-9 * np.eye(len(z)))
    assert factor is not None
    return float(np.median(np.square(factor.diagonal())))


def effective_sizes(batches: np.ndarray, groups: np.ndarray, correlation: float) -> np.ndarray:
    """For each batch, the number of independent rows whose mean would be as precise as its own."""
    (batch, _), sizes = np.unique([batches, groups], axis=1, return_counts=True)
    return np.bincount(batch, sizes / (1 + (sizes - 1) * correlation))


def with_noisy_means(X: Data, batches: np.ndarray, groups: np.ndarray, seed: int) -> Data:
    """X holds corrected batches. Columns that kept their zeros were not centred, so they stay as they are.

    The noise is white, so it is scaled to the rows' unpredictable fraction. More would roughen smooth rows.
    """
    batches, rows = np.unique(batches, return_inverse=True)[1], np.arange(len(batches))
    if is_sparse(X) or not batches.any():
        return X
    columns = moments_of(X, rows)
    if (were_centred := find_floors(columns) != 0).mean() < 0.5:  # as for the same table when it is sparse
        return X
    unrelated = np.unique(groups, return_index=True)[1]
    fraction = unpredictable_fraction(X[unrelated[:: -(-len(unrelated) // MOST_ROWS)]], columns)
    sizes = effective_sizes(batches, groups, intraclass_correlation(X, rows, groups))
    means = np.random.default_rng(seed).normal(size=(len(sizes), X.shape[1])) * np.sqrt(fraction / sizes)[:, None]
    means -= np.average(means, axis=0, weights=sizes)  # new batches are adapted to the mean of all the rows
    with np.errstate(over="ignore"):
        out = (means * np.where(were_centred, columns.deviation, 0))[batches]
        out += X
    return out.clip(-LARGEST, LARGEST, out=out)
