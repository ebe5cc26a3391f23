"""A row's scores on the leading principal axes."""

import numpy as np

from rpe._auto.views.view import View
from rpe._core.common.algebra import matmul, row_dots
from rpe._scoring.fields import Fields, State


class Components(View):
    """A few axes hold nearly all of a smooth spectrum, and little of any noise that is added to it."""

    saved_as = "components"
    name = "principal components"
    standardised = True

    centre: np.ndarray
    axes: np.ndarray  # [axis, column]

    def width(self, n_kept: int) -> int:
        return len(self.axes)

    def cost(self, n_kept: int) -> float:
        return 10 * n_kept + 4 * self.axes.size

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return row_dots(rows - self.centre, self.axes)

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        by_column = matmul(slopes.reshape(-1, len(self.axes)), self.axes).reshape(*slopes.shape[:2], -1)
        return by_column * (rows - baseline)[:, None]

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        axes = fields.array("axes", "u1 i2 f4", (None, n_kept), -2, 2)
        return {"centre": fields.floats("centre", (n_kept,), -1, 1), "axes": axes.astype(np.float64)}
