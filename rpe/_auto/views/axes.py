"""Fits the two views that project a row: `Components`, and the whitening of `Covariance`."""

import numpy as np

from rpe._auto.views.components import Components
from rpe._auto.views.covariance import Covariance, centred_channels
from rpe._core.common.algebra import cholesky, matmul, solve
from rpe._inputs.table import evenly_spaced
from rpe._training import low_rank

#: The windows that the mean covariance is taken from. More hardly move it.
MOST_ROWS = 200
#: More channels than this are projected on their leading axes first. The view's width grows as the square of it.
MOST_SIGNALS = 64
#: Of the channels' mean variance, added to each before whitening. Without it, rounding would be magnified where
#: channels sum to zero, as they do under an average reference.
RIDGE = 1e-3


def _leading(rows: np.ndarray, count: int) -> low_rank.Components:
    """A few more than `count` are followed, so that the last of those settle too."""
    axes, squares = low_rank.refine_components(rows, low_rank.rough_components(rows, min(count + 8, *rows.shape)))
    return low_rank.Components(axes[:count], squares[:count])


def _single(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values.astype(np.float32), np.float64)


def find_components(rows: np.ndarray, groups: np.ndarray, most: int, noise: float) -> Components:
    """Those that subjects share, and whose deviation is above `noise`. There is at least one."""
    centre = rows.mean(axis=0)
    axes, squares = low_rank.shared_components(rows - centre, _leading(rows - centre, most), groups)
    return Components(centre, _single(axes[: max(1, np.count_nonzero(squares > len(rows) * noise**2))]))


def _mean_covariance(rows: np.ndarray, n_channels: int, length: int) -> np.ndarray:
    """Each window is brought to the median power first, so that a loud one does not decide it."""
    channels = centred_channels(rows[evenly_spaced(len(rows), MOST_ROWS)], n_channels, length)
    powers = np.einsum("cit,cit->i", channels, channels)
    live = powers > 1e-50
    channels *= np.sqrt(live * np.median(powers[live] if live.any() else 0) / np.maximum(powers, 1e-50))[:, None]
    flat = channels.reshape(n_channels, -1)
    return matmul(flat, flat.T) / (max(1, live.sum()) * length)


def fit_covariance(rows: np.ndarray, seed: int, *, n_channels: int, length: int) -> Covariance:
    mean = _mean_covariance(rows, n_channels, length)
    axes = np.eye(n_channels) if n_channels <= MOST_SIGNALS else _leading(mean, MOST_SIGNALS).axes
    ridge = RIDGE * mean.diagonal().mean() + 1e-50
    factor = cholesky(matmul(matmul(axes, mean), axes.T) + ridge * np.eye(len(axes)))
    assert factor is not None
    return Covariance(_single(matmul(factor.T, solve(factor, axes))), length)
