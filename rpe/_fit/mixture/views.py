"""Fits the views of a table that learn something from its rows. None of them sees a label."""

from collections.abc import Callable

import numpy as np

from rpe._models.mixture.views.columnwise import Clipped, Presence
from rpe._models.mixture.views.cosines import STEPS, ZERO, Cosines
from rpe._models.mixture.views.view import View
from rpe._models.scaling import Scaling

#: The fraction of training rows beyond each bound of the clipped view. More tames outliers, but flattens real tails.
TAIL = 0.02
#: The range of the cosines' gamma, in units of the median squared distance between rows. A wider range suits more
#: kinds of data, and leaves fewer projections at the width that suits this one.
WIDEST, NARROWEST = 0.5, 3.0


def fit_clipped(rows: np.ndarray, seed: int) -> Clipped:
    columns, beyond = np.array(rows.T, order="C"), round(TAIL * (len(rows) - 1))
    columns.sort(axis=1)
    bounds = columns[:, [beyond, -1 - beyond]]
    # A column that nearly always has one value is informative only in its exceptions, so those are kept.
    single = bounds[:, 0] == bounds[:, 1]
    bounds[single] = columns[:, [0, -1]][single]
    return Clipped(lower=bounds[:, 0].copy(), upper=bounds[:, 1].copy())


def fit_presence(rows: np.ndarray, seed: int) -> Presence:
    sizes = np.abs(rows[rows != 0])
    return Presence(float(np.quantile(sizes, 0.25, method="lower")) if len(sizes) else 1.0)


def fit_cosines(rows: np.ndarray, seed: int, *, make_inner: Callable[[np.ndarray, int], View], count: int) -> Cosines:
    inner, rng = make_inner(rows, seed), np.random.default_rng(seed)
    seen = inner.transform(rows)
    scaling = Scaling.of(seen, inner.standardised)
    one, other = (scaling.apply(seen[picked]) for picked in rng.integers(len(seen), size=(2, 500)))
    distances = np.square(one - other).sum(axis=1)
    typical = np.median(distances[distances > 1e-80]) if (distances > 1e-80).any() else 1.0
    directions = np.rint(STEPS * rng.standard_normal((count, seen.shape[1]))).clip(1 - ZERO, ZERO - 1) + ZERO
    frequencies = np.sqrt(2 * np.geomspace(WIDEST, NARROWEST, count) / typical)
    return Cosines(inner, scaling.centre, scaling.scale, directions.astype(np.uint8), frequencies)
