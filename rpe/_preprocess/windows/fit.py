"""Fits the step that turns windows into a table. It sees no labels."""

from typing import NamedTuple

import numpy as np

from rpe._inputs.layout import Layout
from rpe._inputs.table import Data, unit_scale
from rpe._inputs.warning import DataWarning, warn
from rpe._inputs.windows import FEWER, FIT_COPIES, Windows
from rpe._limits import require_memory
from rpe._preprocess.step import Rows, Step
from rpe._preprocess.windows.model import FARTHEST, MOST_STRETCH, Lengths, Resampler
from rpe._preprocess.windows.wild_values import half_extremes, usual_limit, without_lone_spikes

#: Variation below this fraction of a channel's size is taken for rounding error.
ROUNDING = 1e-14
#: However much lengths vary, a window is refused beyond this factor from all of them. More would let a whole recording
#: pass for one event, and less would refuse the tail of durations in a cross-validation.
WIDEST_STRETCH = 3.0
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


def _fit_channel(values: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> tuple[float, float, float]:
    """Its centre, scale and reach. `lowest` and `highest` are its `half_extremes`."""
    middles = (lowest / 2 + highest / 2)[~np.isnan(lowest)]
    middle = float(np.median(middles)) if len(middles) else 0.0
    peaks = np.maximum(highest - middle, middle - lowest)
    if not (peaks > (limit := usual_limit(peaks))).any():
        return *_centre_and_scale(values), FARTHEST
    centre, scale = _centre_and_scale(values.clip(2 * (middle - limit), 2 * (middle + limit)))
    return centre, scale, min(max(2 * (limit * scale), 1), FARTHEST)


def _fit_lengths(lengths: np.ndarray) -> Lengths:
    """The more they vary, the further a new one may lie beyond them. One odd length hardly moves a mean distance."""
    spread = np.abs(np.log(lengths / np.median(lengths))).mean()
    stretch = min(MOST_STRETCH * float(np.exp(2 * spread)), WIDEST_STRETCH)
    return Lengths(int(lengths.min()), int(lengths.max()), round(stretch, 2))


def fit_resampler(windows: Windows) -> Resampler:
    lengths = _fit_lengths(windows.lengths[windows.lengths > 0])
    layout = Layout(windows.n_channels, windows.median_length, lengths.shortest < lengths.longest)
    require_memory(8 * FIT_COPIES * len(windows.rows) * layout.width, FEWER)
    channels = (np.concatenate([window[j] for window in windows.rows]) for j in range(windows.n_channels))
    lowest, highest = half_extremes(windows)
    centre, scale, reach = np.array(list(map(_fit_channel, channels, lowest.T, highest.T))).T.copy()
    return Resampler(
        layout, centre, scale, lengths if layout.unequal else None, reach if reach.min() < FARTHEST else None
    )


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
    given, spikes = without_lone_spikes(given)
    if spikes:
        number, channel, step = spikes[0]
        others = f" So is one in {len(spikes) - 1} more channel(s)." * (len(spikes) > 1)
        warn(
            f"The value at window {number}, channel {channel}, step {step} is far beyond that channel's in any other "
            f"window.{others} For the fit, such a value is replaced from the steps beside it.",
            DataWarning,
        )
    resampler = fit_resampler(given)
    table, layout = resampler.apply(Rows(given), None).values, resampler.layout
    if not given.has_gaps():
        return Tabulated(table, missing, layout, (resampler,))
    # The table may have no gaps, once they are bridged.
    return Tabulated(table, "fill", layout, (resampler,), resampler.apply_keeping_gaps(Rows(given), None).values)
