"""A few numbers for each channel of a window. They single out one channel among many, and they hold the length."""

import numpy as np

from rpe._auto.views.view import View
from rpe._inputs.layout import Layout
from rpe._scoring.explanation import secant
from rpe._scoring.fields import Fields, State, require

#: Of a channel's typical variance. Quieter stretches than this are all alike to the summaries.
QUIET = 1e-6


class Summaries(View):
    """Each channel's mean, and the logarithm of its mean squared change over 1, 2, 4, ... steps: a coarse spectrum.

    They are taken at the window's own rate. Where lengths are unequal, the column of the length comes last.
    """

    saved_as = "summaries"
    name = "channel summaries"
    standardised = True

    n_channels: int
    length: int
    unequal: bool
    floor: float  # added before the logarithm

    @property
    def _layout(self) -> Layout:
        return Layout(self.n_channels, self.length, self.unequal)

    @property
    def _lags(self) -> list[int]:
        return [2**power for power in range((self.length // 2).bit_length())]

    def width(self, n_kept: int) -> int:
        return self.n_channels * (1 + len(self._lags)) + self.unequal

    def cost(self, n_kept: int) -> float:
        return 20 * (1 + len(self._lags)) * self._layout.size

    def _power(self, channels: np.ndarray, lag: int) -> np.ndarray:
        return np.square(channels[..., lag:] - channels[..., :-lag]).mean(axis=2) + self.floor

    def transform(self, rows: np.ndarray) -> np.ndarray:
        channels = self._layout.at_own_rate(rows)
        powers = [np.log(self._power(channels, lag)) for lag in self._lags]
        return np.concatenate([channels.mean(axis=2), *powers, rows[:, 2 * self._layout.size :]], axis=1)

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Each squared change belongs half to either of its two values."""
        layout, out = self._layout, np.zeros((*slopes.shape[:2], rows.shape[1]))
        channels, usual, by_step = (layout.at_own_rate(each) for each in (rows, baseline, out))
        of_mean, *of_powers = np.split(slopes[..., : slopes.shape[2] - self.unequal], 1 + len(self._lags), axis=2)
        by_step += of_mean[..., None] * (channels - usual)[:, None] / self.length
        for lag, own in zip(self._lags, of_powers):
            power, usual_power = self._power(channels, lag), self._power(usual, lag)
            rates = own * (secant(np.log(power / usual_power), power / usual_power - 1, 1) / usual_power)[:, None]
            change = np.square(channels[..., lag:] - channels[..., :-lag]) - np.square(
                usual[..., lag:] - usual[..., :-lag]
            )
            halves = rates[..., None] * change[:, None] / (2 * (self.length - lag))
            by_step[..., lag:] += halves
            by_step[..., :-lag] += halves
        if self.unequal:
            out[..., -1] = slopes[..., -1] * (rows - baseline)[:, -1:]
        return out

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        n_channels, length = (fields.integer(name, 1, n_kept) for name in ("n_channels", "length"))
        layout = Layout(n_channels, length, fields.raw("unequal", bool))
        require(layout.width == n_kept, "the channels do not fill the row")
        return layout._asdict() | {"floor": fields.number("floor", 1e-100, 1)}


def fit_summaries(rows: np.ndarray, seed: int, *, layout: Layout) -> Summaries:
    spread = np.abs(layout.at_own_rate(rows)).mean()
    return Summaries(*layout, floor=float(max(QUIET * spread**2, 1e-100)))
