"""Quantiles of a signal's halves, quarters and eighths, after Quant (Dempster, Schmidt and Webb, 2024).

Convolutions say what a signal holds. These say how large it is and how fast it moves, and roughly where. Quant gives
its quantiles to trees. Here each becomes a few ramps, so that a linear member can follow a curve in it.
"""

import numpy as np

from rpe._auto.views.ranks import Knotted, find_knots, in_single_precision, read_knots
from rpe._core.mixture.ranks import count_quantiles, interval_quantiles, share_among_steps
from rpe._scoring.fields import Fields, State, require

#: The quantiles of the whole signal, of each half, and so on. More gain nothing, and widen the view.
COUNTS = (32, 24, 16, 12)
#: An interval gives a quantile for every few of its steps, as in Quant. One that is shorter than that is left out.
STEPS_PER_QUANTILE = 4
#: Many channels get fewer depths, so as to stay within this many quantiles for the values, and for each kind of change.
MOST_QUANTILES = 720
#: The slow changes are over this fraction of the length. Noise hides them in the changes from step to step.
SLOW = 1 / 32
N_KNOTS = 6
#: Of the range of a signal's knots. No ramp is narrower, or it would magnify the rounding of tied values.
NARROWEST = 1e-4


def _signals(rows: np.ndarray, n_channels: int, length: int, lag: int) -> np.ndarray:
    """[(row, channel), step]: the changes over `lag` steps or, for a lag of 0, the values."""
    channels = rows[:, : n_channels * length].reshape(-1, length)
    return channels[:, lag:] - channels[:, :-lag] if lag else np.ascontiguousarray(channels)


def _quantiles(rows: np.ndarray, n_channels: int, length: int, lags: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[row, lag, channel, quantile]"""
    by_lag = [interval_quantiles(_signals(rows, n_channels, length, lag), counts) for lag in lags.tolist()]
    return np.stack([each.reshape(len(rows), n_channels, -1) for each in by_lag], axis=1)


class Quantiles(Knotted):
    """The ramps of the `interval_quantiles` of each channel, and of its changes. A row of a table is one channel."""

    saved_as = "quantiles"
    name = "interval quantiles"
    is_costly = True

    n_channels: int
    length: int
    lags: np.ndarray
    counts: np.ndarray  # of an interval's quantiles, at each depth

    def width(self, n_kept: int) -> int:
        return self.slopes.size

    def cost(self, n_kept: int) -> float:
        return 400 * len(self.lags) * self.n_channels * self.length + 10 * self.slopes.size

    def transform(self, rows: np.ndarray) -> np.ndarray:
        quantiles = _quantiles(rows, self.n_channels, self.length, self.lags, self.counts)
        return self._ramps(quantiles.reshape(len(rows), -1), summed=False)

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """A quantile belongs to the steps that have its value, and a change half to either of its ends."""
        n, n_outputs, _ = slopes.shape
        by_ramp = super().attribute(rows, baseline, slopes)
        amounts = by_ramp.reshape(n, n_outputs, len(self.slopes), len(self.lags), self.n_channels, -1).sum(axis=2)
        by_step = np.zeros((n * self.n_channels, n_outputs, self.length))
        for lag, own in zip(self.lags.tolist(), amounts.transpose(2, 0, 3, 1, 4)):
            own = np.ascontiguousarray(own).reshape(len(by_step), n_outputs, -1)
            halves = share_among_steps(_signals(rows, self.n_channels, self.length, lag), self.counts, own) / 2
            by_step[..., lag:] += halves
            by_step[..., : self.length - lag] += halves
        by_column = by_step.reshape(n, self.n_channels, n_outputs, -1).swapaxes(1, 2).reshape(n, n_outputs, -1)
        return np.pad(by_column, ((0, 0), (0, 0), (0, rows.shape[1] - by_column.shape[2])))

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        n_channels, length = (fields.integer(name, 1, n_kept) for name in ("n_channels", "length"))
        require(n_channels * length <= n_kept, "the channels outgrow the row")
        lags, counts = (
            fields.array("lags", "i8", (None,), 0, length - 1),
            fields.array("counts", "i8", (None,), 2, 1000),
        )
        require(
            len(counts) <= int(length - lags.max()).bit_length(), "'counts' has more intervals than there are steps"
        )
        knots = read_knots(fields, len(lags) * n_channels * count_quantiles(counts))
        return {"knots": knots, "n_channels": n_channels, "length": length, "lags": lags, "counts": counts}


def plan_counts(n_channels: int, length: int) -> np.ndarray:
    """Empty if the channels are too short, or too many."""
    sizes = [size for depth in range(len(COUNTS)) if (size := (length - 1) >> depth) >= STEPS_PER_QUANTILE]
    counts = (np.array(sizes, np.int64) // STEPS_PER_QUANTILE + 1).clip(3, np.array(COUNTS)[: len(sizes)])
    return counts[n_channels * np.cumsum(counts << np.arange(len(counts))) <= MOST_QUANTILES]


def fit_quantiles(rows: np.ndarray, seed: int, *, n_channels: int, length: int) -> Quantiles:
    """There must be `ranks.LEAST_ROWS`, and some `plan_counts`."""
    lags, counts = np.array([0, 1, max(2, int(SLOW * length))], np.int64), plan_counts(n_channels, length)
    quantiles = _quantiles(rows, n_channels, length, lags, counts)
    knots = find_knots(quantiles.reshape(len(rows), -1), N_KNOTS).reshape(-1, *quantiles.shape[1:])
    least_rises = np.multiply.outer(np.arange(len(knots)), NARROWEST * np.ptp(knots, axis=(0, 3), keepdims=True)[0])
    knots = np.maximum.accumulate(knots - least_rises) + least_rises
    return Quantiles(in_single_precision(knots.reshape(len(knots), -1)), n_channels, length, lags, counts)
