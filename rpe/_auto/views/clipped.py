"""The columns without their outliers."""

from dataclasses import dataclass

import numpy as np

from rpe._auto.views.view import View
from rpe._scoring.fields import Fields, State

#: The fraction of training rows beyond each bound of the clipped view. More tames outliers, but flattens real tails.
TAIL = 0.02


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
    columns, beyond = np.array(rows.T, order="C"), round(TAIL * (len(rows) - 1))
    columns.sort(axis=1)
    bounds = columns[:, [beyond, -1 - beyond]]
    # A column that nearly always has one value is informative only in its exceptions, so those are kept.
    single = bounds[:, 0] == bounds[:, 1]
    bounds[single] = columns[:, [0, -1]][single]
    return Clipped(lower=bounds[:, 0].copy(), upper=bounds[:, 1].copy())
