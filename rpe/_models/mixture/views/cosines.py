"""Cosines of random projections: a finite ensemble that stands in for a Gaussian kernel, and holds no rows."""

from dataclasses import dataclass

import numpy as np

from rpe._core.common.algebra import matmul, row_dots
from rpe._models.mixture.views.view import View
from rpe._models.record import cached_property
from rpe._models.scaling import Scaling

#: A direction's entries are normal numbers, rounded to steps of 1 / STEPS and offset by ZERO to fit in a byte.
STEPS, ZERO = 32, 128


@dataclass(frozen=True, eq=False)
class Cosines(View):
    """The cosine and the sine of each projection of another view (Rahimi and Recht, 2007)."""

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
