"""What the training rows look like, and the measures of how far a row is from that. It holds no training row."""

from dataclasses import replace

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._core.typicality.subspace import distances, gather, largest_z_scores, mean_sizes, shapes
from rpe._core.typicality.summaries import nearest_class, summarise_channels
from rpe._inputs.table import Data, dense_columns
from rpe._preprocess.filling.model import Imputer
from rpe._scoring.packs import in_packs
from rpe._scoring.record import Record, cached_property

#: The measures, as columns. The first four are the two `Subspace.measure`s, of the row's z-scores and of its shape.
DISTANCES, Z_SCORES, SHAPE = slice(0, 4), slice(0, 2), slice(2, 4)
LARGEST_Z_SCORE, SIZE, SUMMARIES, GAPS, N_MEASURES = 4, 5, 6, 7, 8
#: The summaries of a channel that count its equal values: repeats, and ties at the top and at the bottom.
TIES = slice(-3, None)
#: The least deviation of the other summaries, most of which are logarithms, once rows are corrected for a batch. Less
#: refuses sound rows of proportions, whose size never varied in training. More lets slight faults pass.
CORRECTED_DEVIATION = 0.1
#: A row's log size may be off by this times the root of the fraction that is missing, since its largest values may be.
#: Less would refuse sound rows of abundances that have gaps.
SIZE_ALLOWANCE = 3


def log_sizes(sizes: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(sizes, 5e-324))


class Subspace(Record):
    """The leading principal axes of z = (x - centre) * scale, and a ridge regression of the classes on z."""

    centre: np.ndarray
    scale: np.ndarray
    axes: np.ndarray  # [axis, column], float32
    variances: np.ndarray  # along the axes
    noise: float  # the variance in any other direction
    coefficients: np.ndarray  # [class, column], float32
    priors: np.ndarray

    @cached_property
    def _packs(self) -> np.ndarray:
        return in_packs(np.concatenate([self.axes, self.coefficients])).astype(np.float32)

    @cached_property
    def _axes(self) -> np.ndarray:
        return self.axes.astype(np.float64)

    @cached_property
    def _signs(self) -> np.ndarray:
        """Squares modulo a prime are odd or even as if at random."""
        return np.where(np.arange(len(self.centre), dtype=np.int64) ** 2 % 10007 % 2, 1.0, -1.0)

    def prepare(self) -> None:
        _ = self._packs

    def measure(self, rows: np.ndarray, out: np.ndarray) -> None:
        """out[row] = the log squared distances of z from the axes' span, and of its ridge scores from any class."""
        distances(rows, self.centre, self.scale, self._packs, len(self.axes), self.priors, out)

    def complete(self, rows: np.ndarray, signs: np.ndarray | None = None) -> np.ndarray:
        """A copy of `rows` in which each gap has its expected value plus noise.

        An expected value alone lies in the subspace, so a row would seem nearer, and smoother, the more gaps it had.
        The noise is as large as in the row's other columns, and by default has the same signs in every row.
        """
        gaps, signs = np.isnan(rows), self._signs if signs is None else signs
        with np.errstate(over="ignore"):
            Z = np.clip((rows - self.centre) * self.scale, -1e100, 1e100)
        fill_z_scores(Z, self._axes, self.variances, self.noise)
        residuals = np.where(gaps, 0, Z - matmul(matmul(Z, self._axes.T), self._axes))
        freedom = np.maximum(np.count_nonzero(~gaps, axis=1) - len(self.axes), 0)
        noise = np.sqrt(((residuals * residuals).sum(axis=1) + self.noise) / (freedom + 1))
        with np.errstate(over="ignore"):
            offsets = np.divide(Z + noise[:, None] * signs, self.scale, out=np.zeros_like(Z), where=self.scale > 0)
        return np.where(gaps, np.clip(self.centre + offsets, -1e100, 1e100), rows)


def fill_z_scores(Z: np.ndarray, axes: np.ndarray, variances: np.ndarray, noise: float) -> None:
    """Replaces each NaN with its expected value, given the rest of its row."""
    Imputer(np.zeros(Z.shape[1]), np.ones(Z.shape[1]), axes.T * np.sqrt(variances), noise).fill_in_place(Z, n_jobs=1)


class Channels(Record):
    """The usual summaries of each channel, class by class. `_core/typicality/summaries.pyx` defines them."""

    length: int  # of each channel, in compared columns
    units: np.ndarray  # each channel's usual spread
    means: np.ndarray  # [class, channel, summary]
    variances: np.ndarray
    gap_variances: np.ndarray  # [channel, summary]: added to those if half of the values are missing

    def completeness(self, rows: np.ndarray) -> np.ndarray:
        """[row, channel]: the fraction of its values that are not gaps."""
        return 1 - np.isnan(rows[:, : len(self.units) * self.length]).reshape(len(rows), -1, self.length).mean(axis=2)

    def measure(self, rows: np.ndarray, gap_odds: np.ndarray, out: np.ndarray) -> None:
        """`gap_odds` is each channel's gaps over its values. The variance of a sample's summary grows with that."""
        summaries = summarise_channels(rows, self.units, self.length)
        nearest_class(summaries, self.means, self.variances, self.gap_variances, gap_odds, out)


class Profile(Record):
    """The largest z-score and the size are of all watched columns. The other measures read only the compared ones."""

    watched: np.ndarray | None  # None for all columns
    centre: np.ndarray  # of each watched column
    scale: np.ndarray  # 0 for one that was empty in training
    log_size: float  # the usual logarithm of `mean_sizes`, over the watched columns
    compared: np.ndarray  # positions among the watched columns
    unit: float  # a power of two that brings the training values near 1
    z_scores: Subspace
    shape: Subspace  # of each row less its own mean, over its own standard deviation
    channels: Channels

    def prepare(self) -> None:
        self.z_scores.prepare()
        self.shape.prepare()

    def for_corrected_rows(self) -> "Profile":
        """Rescaling each column for a batch parts the values that were equal, and undoes any normalising of rows."""
        variances = np.maximum(self.channels.variances, CORRECTED_DEVIATION**2)
        variances[:, :, TIES] = 1e12
        return replace(self, channels=replace(self.channels, variances=variances))

    @property
    def cost(self) -> float:
        """About the multiply-adds that a row takes."""
        return (
            4 * len(self.centre) + 2 * (self.shape.axes.size + self.shape.coefficients.size) + 50 * len(self.compared)
        )

    def measure(self, X: Data) -> np.ndarray:
        """[row, measure]. Higher is stranger."""
        rows = dense_columns(X, self.watched)
        measures, given = np.zeros((len(rows), N_MEASURES)), np.empty((len(rows), len(self.compared)))
        largest_z_scores(rows, self.centre, self.scale, measures[:, LARGEST_Z_SCORE])
        sizes, missing = mean_sizes(rows, self.scale)
        measures[:, SIZE] = np.maximum(np.abs(log_sizes(sizes) - self.log_size) - SIZE_ALLOWANCE * np.sqrt(missing), 0)
        completed, gap_odds = given, np.zeros((len(rows), len(self.channels.units)))
        if gather(rows, self.compared, self.unit, given):
            completeness = np.maximum(self.channels.completeness(given), 1e-30)
            completed, gap_odds = self.z_scores.complete(given), 1 / completeness - 1
            measures[:, GAPS] = -np.log(completeness.min(axis=1))
        self.z_scores.measure(completed, measures[:, Z_SCORES])
        self.shape.measure(shapes(completed), measures[:, SHAPE])
        self.channels.measure(given, gap_odds, measures[:, SUMMARIES])
        return measures
