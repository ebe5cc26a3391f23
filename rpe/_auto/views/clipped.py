"""The columns without their outliers."""

import numpy as np

from rpe._auto.views.view import View
from rpe._scoring.fields import Fields, State

#: About the fraction of training rows beyond each bound. More tames outliers, but flattens real tails.
TAIL = 0.02
#: A bound is this many times as far from a column's mean as the mean of its outer quarter is, once the tails are
#: trimmed. That cuts TAIL off a normal column.
REACH = 1.75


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
    """The bounds are not quantiles. Of spectra that lie one above another, those would be two of the training rows."""
    columns, beyond = np.array(rows.T, order="C"), max(round(TAIL * (len(rows) - 1)), int(len(rows) >= 10))
    columns.sort(axis=1)
    inner = columns[:, beyond : len(rows) - beyond]
    outer, mean = max(inner.shape[1] // 4, min(3, inner.shape[1] // 2)), inner.mean(axis=1)
    bounds = mean + REACH * (np.array([inner[:, :outer].mean(axis=1), inner[:, -outer:].mean(axis=1)]) - mean)
    # A column that nearly always has one value is informative only in its exceptions, so those are kept.
    single = inner[:, 0] == inner[:, -1]
    bounds[:, single] = columns[:, [0, -1]][single].T
    return Clipped(*bounds.clip(-1, 1))
