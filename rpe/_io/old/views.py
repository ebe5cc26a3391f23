"""The views that only earlier releases fitted."""

from typing import Any

import numpy as np

from rpe._auto.views.channel_convolutions import Filters, read_filters
from rpe._auto.views.saved import read_view
from rpe._auto.views.view import View
from rpe._core.common.algebra import matmul, row_dots
from rpe._core.common.loops import PACK
from rpe._core.mixture.convolution import POOLINGS
from rpe._scoring.fields import BIG, Fields, State
from rpe._scoring.record import cached_property
from rpe._scoring.scaling import Scaling

#: A direction's entries are normal numbers, rounded to steps of 1 / STEPS and offset by ZERO to fit in a byte.
STEPS, ZERO = 32, 128


class Convolutions(Filters):
    """What files of format 2 hold: fractions on one centred channel, with one gain for it and its differences."""

    saved_as = "convolutions"
    gain: float

    @property
    def name(self) -> str:
        return "convolutions with differences" if self.differenced.any() else "convolutions"

    def width(self, n_kept: int) -> int:
        return len(self.taps) * POOLINGS["fractions"] * PACK

    def _options(self) -> dict[str, Any]:
        signs = np.ones((len(self.taps), 1), np.int64)
        one_channel = {"channels": np.zeros_like(signs), "signs": signs, "gains": np.full((2, 1), self.gain)}
        return one_channel | {"centred": True, "smoothed": False, "pooling": "fractions"}

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        return read_filters(fields, fields.integer("length", n_kept, n_kept)) | {
            "gain": fields.number("gain", 0, 1e100)
        }


class Cosines(View):
    """The cosine and the sine of each projection of another view (Rahimi and Recht, 2007)."""

    saved_as = "cosines"

    inner: View  # it keeps the number of columns
    centre: np.ndarray
    scale: np.ndarray
    directions: np.ndarray  # [projection, column], uint8
    frequencies: np.ndarray  # of each projection

    @property
    def name(self) -> str:
        return f"cosines of {self.inner.name}"

    def width(self, n_kept: int) -> int:
        return 2 * len(self.directions)

    def cost(self, n_kept: int) -> float:
        return len(self.directions) * (4 * n_kept + 500)

    @cached_property
    def _matrix(self) -> np.ndarray:
        return (self.directions.astype(np.float64) - ZERO) * (self.frequencies[:, None] / STEPS)

    def _angles(self, rows: np.ndarray) -> np.ndarray:
        return row_dots(Scaling(self.centre, self.scale).apply(self.inner.transform(rows)), self._matrix)

    def transform(self, rows: np.ndarray) -> np.ndarray:
        angles = self._angles(rows)
        return np.concatenate([np.cos(angles), np.sin(angles)], axis=1)

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The secant of a sinusoid is its slope at the middle of the interval, times a sinc of the length."""
        angles, baseline_angles = self._angles(rows)[:, None], self._angles(baseline)
        middle, (of_cosines, of_sines) = (angles + baseline_angles) / 2, np.split(slopes, 2, axis=2)
        by_angle = (of_sines * np.cos(middle) - of_cosines * np.sin(middle)) * np.sinc(
            (middle - baseline_angles) / np.pi
        )
        by_column = matmul(by_angle.reshape(-1, len(self._matrix)), self._matrix) * self.scale
        return self.inner.attribute(rows, baseline, by_column.reshape(len(rows), -1, rows.shape[1]))

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        inner = fields.child("inner")
        inner.choice("name", ("clipped", "root"))
        directions = fields.array("directions", "u1", (None, n_kept))
        return {
            "inner": read_view(inner, n_kept),
            "centre": fields.floats("centre", (n_kept,), -1, 1),
            "scale": fields.floats("scale", (n_kept,), 0, np.inf),
            "directions": directions,
            "frequencies": fields.floats("frequencies", (len(directions),), 0, BIG),
        }
