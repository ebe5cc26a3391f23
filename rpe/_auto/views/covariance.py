"""How a window's channels vary together, in the tangent space at the training mean (Barachant and others, 2012).

A brain's or a muscle's sources reach every electrode, so a weak one shows in no channel alone. It does once the
channels are whitened. With A their covariance, t its mean variance and B = A / t, the tangent is log A = log t + log B.
For log B stands its Pade approximant, 2 (B - 1) / (B + 1). That takes one inverse and no eigenvectors, and is bounded,
so that a flat channel or a loose electrode does not swamp the rest.
"""

import numpy as np

from rpe._auto.views.view import View
from rpe._core.common.algebra import matmul
from rpe._core.mixture.covariance import covariances, inverses
from rpe._scoring.explanation import secant
from rpe._scoring.fields import Fields, State, require
from rpe._scoring.record import cached_property

#: The variance of the whitened channels is about 1. Quieter windows than this are all alike.
QUIET = 1e-6


def centred_channels(rows: np.ndarray, n_channels: int, length: int) -> np.ndarray:
    """[channel, row, step]"""
    channels = rows[:, : n_channels * length].reshape(len(rows), n_channels, length)
    return np.ascontiguousarray((channels - channels.mean(axis=2, keepdims=True)).swapaxes(0, 1))


class Covariance(View):
    """The upper triangle of the tangent. Entries off the diagonal count for their twins too."""

    saved_as = "covariance"
    name = "channel covariance"

    whitening: np.ndarray  # [signal, channel]
    length: int

    @cached_property
    def triangle(self) -> tuple[np.ndarray, np.ndarray]:
        """Its places in a flat matrix, and their weights."""
        i, j = np.triu_indices(len(self.whitening))
        return i * len(self.whitening) + j, np.where(i == j, 1, np.sqrt(2))

    def width(self, n_kept: int) -> int:
        return len(self.triangle[0])

    def cost(self, n_kept: int) -> float:
        size, n_channels = self.whitening.shape
        return (2 * size + 40) * n_channels * self.length + 2 * size**2 * (self.length + 4 * size)

    def _whiten(self, channels: np.ndarray) -> np.ndarray:
        return matmul(self.whitening, channels.reshape(len(channels), -1)).reshape(-1, *channels.shape[1:])

    def _matrices(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row: t, B, and the inverse of B + 1."""
        A = covariances(signals)
        t = np.ascontiguousarray(A.diagonal(axis1=1, axis2=2)).mean(axis=1)[:, None, None] + QUIET
        B = A / t
        return t, B, inverses(B + np.eye(len(signals)))

    def transform(self, rows: np.ndarray) -> np.ndarray:
        t, _, inverse = self._matrices(self._whiten(centred_channels(rows, self.whitening.shape[1], self.length)))
        tangent, (places, weights) = (np.log(t) + 2) * np.eye(len(self.whitening)) - 4 * inverse, self.triangle
        return tangent.reshape(len(rows), -1).take(places, axis=1) * weights

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """With 0 for the baseline, R for the inverse and z for the whitened channels, these hold exactly:

        R - R0 = -R (B - B0) R0,    B - B0 = (2 (A - A0) - (B + B0) (t - t0)) / (t + t0),
        A - A0 = the symmetric part of (z + z0) (z - z0)' / length.
        """
        (size, n_channels), (places, weights) = self.whitening.shape, self.triangle
        channels = centred_channels(np.concatenate([baseline, rows]), n_channels, self.length)
        signals, identity = self._whiten(channels), np.eye(size)
        (t0, *ts), (B0, *Bs), (R0, *Rs) = self._matrices(signals)
        out = np.zeros((*slopes.shape[:2], rows.shape[1]))
        for row, (t, B, R) in enumerate(zip(ts, Bs, Rs)):
            of_tangent = np.zeros((slopes.shape[1], size * size))
            of_tangent[:, places] = slopes[row] * weights
            of_tangent = _symmetric(of_tangent.reshape(-1, size, size))
            of_B = 4 * _symmetric(_times(_times(of_tangent, R0).swapaxes(1, 2), R))
            of_t = _totals(of_tangent * identity) * secant(np.log(t / t0), t / t0 - 1, 1) / t0
            of_A = 2 * of_B / (t + t0) + (of_t - _totals(of_B * (B + B0)) / (t + t0)) * identity / size
            of_channels = _times(_times(of_A, self.whitening).swapaxes(1, 2), signals[:, 1 + row] + signals[:, 0])
            of_channels *= (channels[:, 1 + row] - channels[:, 0]) / self.length
            out[row, :, : n_channels * self.length] = of_channels.reshape(len(of_channels), -1)
        return out

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        whitening, length = fields.array("whitening", "u1 i2 f4", (None, None)), fields.integer("length", 1, n_kept)
        require(len(whitening) <= whitening.shape[1] <= n_kept // length, "'whitening' outgrows the channels")
        return {"whitening": whitening.astype(np.float64), "length": length}


def _symmetric(matrices: np.ndarray) -> np.ndarray:
    return (matrices + matrices.swapaxes(1, 2)) / 2


def _times(matrices: np.ndarray, right: np.ndarray) -> np.ndarray:
    return matmul(matrices.reshape(-1, len(right)), right).reshape(*matrices.shape[:2], -1)


def _totals(matrices: np.ndarray) -> np.ndarray:
    return matrices.sum(axis=(1, 2), keepdims=True)
