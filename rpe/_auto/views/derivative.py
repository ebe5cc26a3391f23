"""Smoothed derivatives, which take baselines out of spectra."""

import numpy as np

from rpe._auto.views.shape import Shape
from rpe._auto.views.view import View
from rpe._core.mixture.convolution import slide_filter
from rpe._scoring.fields import Fields, State
from rpe._scoring.record import cached_property


class Derivative(View):
    """Savitzky and Golay's: that of a parabola fitted to each window of the `Shape` view."""

    saved_as = "derivative"

    order: int  # 1 or 2
    window: int  # from 3 to the number of columns
    unit_variance: bool

    @property
    def name(self) -> str:
        return (
            f"{('first', 'second')[self.order - 1]} derivative over {self.window}"
            + ", standardised" * self.unit_variance
        )

    @property
    def standardised(self) -> bool:
        return self.unit_variance

    def width(self, n_kept: int) -> int:
        return n_kept - self.window + 1

    def cost(self, n_kept: int) -> float:
        return (20 + 5 * self.window) * n_kept

    @cached_property
    def _taps(self) -> np.ndarray:
        powers = (np.arange(self.window) - (self.window - 1) / 2) ** self.order
        powers -= powers.mean()
        return self.order * powers / (powers * powers).sum()

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return slide_filter(Shape().transform(rows), self._taps)

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        padded = np.pad(slopes.reshape(-1, slopes.shape[2]), ((0, 0), (self.window - 1, self.window - 1)))
        by_column = slide_filter(padded, self._taps[::-1].copy()).reshape(*slopes.shape[:2], -1)
        return Shape().attribute(rows, baseline, by_column)

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        return {
            "order": fields.integer("order", 1, 2),
            "window": fields.integer("window", 3, min(n_kept, 1000)),
            "unit_variance": fields.raw("unit_variance", bool),
        }
