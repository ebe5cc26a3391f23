"""The columns without their outliers."""

from dataclasses import dataclass

import numpy as np

from rpe._auto.views.view import View
from rpe._scoring.fields import Fields, State

#: About the fraction of training rows beyond each bound. More tames outliers, but flattens real tails.
TAIL = 0.02
#: A bound lies this many semi-deviations from the mean, once the tails are winsorised. That cuts TAIL off a normal.
REACH = 2.13


@dataclass(frozen=True, eq=False)
class Clipped(View):
    """Held within each column's usual range."""

    saved_as = name = "clipped"
    standardised = True

    lower: np.ndarray
    upper: np.ndarray

    def transform(self, rows: np.ndarray) -> np.ndarray:
        clipped = np.maximum(rows, self.lower)
        return np.minimum(clipped, self.upper, out=clipped)

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        return {name: fields.floats(name, (n_kept,), -1, 1) for name in ("lower", "upper")}


def fit_clipped(rows: np.ndarray, seed: int) -> Clipped:
    """The bounds are not the quantiles themselves. Of spectra that lie one above another, those would be two rows."""
    columns, beyond = np.array(rows.T, order="C"), min(max(round(TAIL * (len(rows) - 1)), 1), (len(rows) - 1) // 4)
    columns.sort(axis=1)
    ends = columns[:, [beyond, -1 - beyond]]
    # A column that nearly always has one value is informative only in its exceptions, so those are kept.
    single = ends[:, 0] == ends[:, 1]
    ends[single] = columns[:, [0, -1]][single]
    np.clip(columns, ends[:, :1], ends[:, 1:], out=columns)
    mean, size = columns.mean(axis=1), np.maximum(ends[:, 1] - ends[:, 0], 1e-300)
    columns -= mean[:, None]
    columns /= np.maximum(size, 1e-15 * np.abs(mean))[:, None]  # so that no square underflows
    below, above = (
        REACH * size * np.sqrt(2 * np.einsum("jr,jr->j", side, side) / len(rows))
        for side in (np.minimum(columns, 0), np.maximum(columns, 0))
    )
    return Clipped(lower=np.maximum(mean - below, -1), upper=np.minimum(mean + above, 1))
