"""Keeps failed rows and wild values out of a batch's means and spreads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rpe._inputs.table import Data, dense_columns
from rpe._scoring.moments import Moments, in_chunks, merge, moments_of

#: The rows that say what is usual. More cost time, and the bounds need only be rough.
N_PROBES = 48
#: Values are winsorised at this many times their column's range from the 10 % to the 90 % quantile, from its median.
#: For normal values that is eight standard deviations. Fewer rows than LEAST_FOR_FENCES give no such quantiles.
FENCE, LEAST_FOR_FENCES = 3.0, 8
#: A row has failed if it lies FAILED times as far from the median row as is usual, and FAILED_DEVIATIONS robust
#: deviations out, in logarithms. The second spares studies whose sound rows differ greatly in size.
FAILED, FAILED_DEVIATIONS, LEAST_FOR_FAILURES = 3.0, 6.0, 4


class Screen(NamedTuple):
    median: np.ndarray  # halved, as are the next, so that no difference overflows
    unit: np.ndarray  # of a column's distances from its median; infinity if it has none
    reach: np.ndarray  # of its fences
    farthest: float

    def distances(self, rows: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.nansum(np.abs(rows / 2 - self.median) / self.unit, axis=1)

    def is_sound(self, rows: np.ndarray) -> np.ndarray:
        return self.distances(rows) <= self.farthest

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """The sound rows, winsorised."""
        with np.errstate(over="ignore"):
            return rows[self.is_sound(rows)].clip(2 * (self.median - self.reach), 2 * (self.median + self.reach))


def fit_screen(probes: np.ndarray, winsorise: bool = True) -> Screen:
    """From a few dense rows, which may have gaps."""
    ordered = np.sort(probes.T / 2, axis=1)  # gaps go last
    last, columns = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0), np.arange(len(ordered))
    low, median, high = (np.nan_to_num(ordered[columns, at]) for at in (-(-last // 10), last // 2, last * 9 // 10))
    with np.errstate(over="ignore"):
        unit = np.nansum(np.abs(ordered - median[:, None]) / len(probes), axis=1)
        # Where many values tie at one end, as in counts that are often zero, the rare ones are what the column says.
        has_fences = (
            winsorise & (last >= LEAST_FOR_FENCES - 1) & (ordered[:, 0] < low) & (high < ordered[columns, last])
        )
        screen = Screen(
            median, np.where(unit > 0, unit, np.inf), np.where(has_fences, FENCE * (high - low), np.inf), np.inf
        )
    distances = screen.distances(probes)
    if len(probes) < LEAST_FOR_FAILURES or not (usual := np.median(distances)):
        return screen
    deviation = 1.48 * np.median(np.abs(np.log(np.maximum(distances, 1e-9 * usual)) - np.log(usual)))
    return screen._replace(farthest=usual * max(FAILED, np.exp(FAILED_DEVIATIONS * deviation)))


def sound_moments(
    X: Data, rows: np.ndarray, weights: np.ndarray, screen: Screen, columns: np.ndarray | None
) -> Moments:
    """Of some rows and columns of X, as the screen passes them. The rows have few different weights."""

    def by_chunk() -> Iterator[Moments]:
        for weight in np.unique(weights):
            for chunk in in_chunks(rows[weights == weight], len(screen.median)):
                sound = screen.apply(dense_columns(X[chunk], columns))
                yield moments_of(sound, np.arange(len(sound))).weighted(weight)

    return merge(by_chunk())
