"""Fits the step that turns windows into a table. It sees no labels."""

from typing import NamedTuple

import numpy as np

from rpe._limits import require_memory
from rpe._models.stage.step import Rows, Step
from rpe._models.stage.windows import Layout, Resampler
from rpe._tables.table import Data, unit_scale
from rpe._tables.windows import Windows

#: Variation below this fraction of a channel's size is taken for rounding error.
ROUNDING = 1e-14
INSTEAD = {
    "counts": "Leave it at False.",
    "batches": "Scale each batch's channels yourself, and pass the batches as groups.",
    "max_features": "To choose channels, sum feature_importances_ over time, and fit again on the best.",
}


def _centre_and_scale(values: np.ndarray) -> tuple[float, float]:
    """The mean, and one over the mean distance from it, which a spike moves less than it does a standard deviation.

    A channel that never varies gets the scale of its own size, so that a change in it still shows.
    """
    values = values[~np.isnan(values)]
    if not len(values):
        return 0.0, 0.0
    unit = unit_scale(values)
    values = values * unit
    mean = values[0] + (values - values[0]).mean()
    distance = np.abs(values - mean).mean()
    return mean / unit, min(float(unit) / float(distance if distance > ROUNDING else abs(mean) or 1), 1e300)


def fit_resampler(windows: Windows) -> Resampler:
    unequal = len(np.setdiff1d(windows.lengths, 0)) > 1
    layout = Layout(windows.n_channels, windows.median_length, unequal)
    require_memory(8 * len(windows.rows) * layout.width, "Fit on fewer or shorter windows.")
    channels = (np.concatenate([window[j] for window in windows.rows]) for j in range(windows.n_channels))
    found = list(map(_centre_and_scale, channels))
    return Resampler(layout, *np.array(found).T.copy())


def refuse_column_settings(**given: bool) -> None:
    """Refuses any of the named settings that is given. Each works on the columns of a table."""
    for name in filter(given.get, given):
        raise ValueError(f"{name} works on the columns of a table, but X holds windows. {INSTEAD[name]}")


class Tabulated(NamedTuple):
    """The caller's training data as a table."""

    table: Data
    missing: str  # the estimator's argument, as it applies to the table
    layout: Layout | None = None  # this and the rest are only for windows
    steps: tuple[Step, ...] = ()
    unfilled: Data | None = None  # if they have gaps: the table with those that were bridged missing again


def tabulate(given: Data | Windows, missing: str) -> Tabulated:
    if not isinstance(given, Windows):
        return Tabulated(given, missing)
    resampler = fit_resampler(given)
    table, layout = resampler.apply(Rows(given), None).values, resampler.layout
    if not given.has_gaps():
        return Tabulated(table, missing, layout, (resampler,))
    # The table may have no gaps, once they are bridged.
    return Tabulated(table, "fill", layout, (resampler,), resampler.apply_keeping_gaps(Rows(given), None).values)
