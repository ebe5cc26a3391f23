"""Each value's rank among the training values of its column, as a few knots tell it."""

import numpy as np

from rpe._auto.views.view import View
from rpe._core.mixture.ranks import ramps
from rpe._scoring.fields import NARROW, Fields, State, frozen, require
from rpe._scoring.record import cached_property

#: More knots follow the ranks more closely, which gains nothing, and make a larger file.
N_KNOTS = 5
#: A knot is the mean of at least this many training values, so that it gives none away.
LEAST_PER_KNOT = 4
#: Fewer rows give under three knots, and so say nothing of a column's shape.
LEAST_ROWS = 3 * LEAST_PER_KNOT
#: Of a column's size. Knots that are closer than this differ by rounding alone.
ROUNDING = 1e-14


class Knotted(View):
    """A view made of *ramps*. Each rises from 0 at one knot to 1 at the next, unless the two are equal."""

    knots: np.ndarray  # [knot, column], which never fall

    @cached_property
    def slopes(self) -> np.ndarray:
        widths = np.diff(self.knots, axis=0)
        apart = widths > np.maximum(ROUNDING * np.abs(self.knots[1:]), 1e-150)
        return np.divide(1, widths, out=np.zeros_like(widths), where=apart)

    def _ramps(self, values: np.ndarray, summed: bool) -> np.ndarray:
        return ramps(np.ascontiguousarray(values), self.knots[:-1], self.slopes, summed).reshape(len(values), -1)


class Ranks(Knotted):
    """The sum of each column's ramps. It evens out skewed columns, and no outlier goes beyond the last knot."""

    saved_as = name = "ranks"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return self._ramps(rows, summed=True)

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        return {"knots": read_knots(fields, n_kept)}


def read_knots(fields: Fields, width: int) -> np.ndarray:
    knots = frozen(fields.array("knots", NARROW, (None, width), -4, 4).astype(np.float64))
    require(len(knots) > 1 and (np.diff(knots, axis=0) >= 0).all(), "'knots' do not rise")
    return knots


def find_knots(values: np.ndarray, count: int) -> np.ndarray:
    """[knot, column]: the means of equal shares of each column's sorted values."""
    columns = np.array(values.T, order="C")
    columns.sort(axis=1)
    shares = np.array_split(columns, min(count, len(values) // LEAST_PER_KNOT), axis=1)
    return np.array([share.mean(axis=1).clip(share[:, 0], share[:, -1]) for share in shares])


def in_single_precision(knots: np.ndarray) -> np.ndarray:
    """It halves them in the file. A column whose level dwarfs its spread keeps every digit."""
    rounded = knots.astype(np.float32)
    harmless = np.abs(rounded - knots).max(axis=0) <= (knots[-1] - knots[0]) / 100
    return np.where(harmless | (knots[-1] == knots[0]), rounded, knots)


def fit_ranks(rows: np.ndarray, seed: int) -> Ranks:
    """There must be LEAST_ROWS."""
    return Ranks(in_single_precision(find_knots(rows, N_KNOTS)))
