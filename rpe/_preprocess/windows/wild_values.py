"""Keeps a sensor's glitches from setting the scale of a channel, beside which its signal would vanish."""

from dataclasses import replace

import numpy as np

from rpe._inputs.windows import Windows
from rpe._preprocess.windows.model import BRIDGE_DIVISOR

#: A size is wild beyond this many times that of the others. Less would catch the largest of real events.
WILD = 5
#: At most one window in this many is taken for wild, or else one. More of them are the way that the channel is.
ONE_IN = 20


def usual_limit(sizes: np.ndarray) -> float:
    """The most that is not wild, of one size for each window. Those that are 0 or NaN say nothing of it."""
    sizes = np.sort(sizes[sizes > 0])
    return WILD * float(sizes[-1 - max(1, len(sizes) // ONE_IN)]) if len(sizes) > 1 else np.inf


def half_extremes(windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """Half of the lowest and of the highest value, so that no difference overflows. Each is [window, channel]."""
    lowest, highest = (
        np.array([extreme.reduce(window, axis=1, initial=np.nan) for window in windows.rows]) / 2
        for extreme in (np.fmin, np.fmax)
    )
    return lowest, highest


def without_lone_spikes(windows: Windows) -> tuple[Windows, list[tuple[int, int, int]]]:
    """Draws a line across each spike that dwarfs its channel in every other window: one example teaches nothing.

    Also gives the window, channel and first step of each. The given windows are not written to.
    """
    if len(windows.rows) < 2:
        return windows, []
    lowest, highest = half_extremes(windows)
    ranges, rows, places = np.nan_to_num(highest - lowest), list(windows.rows), []
    second, widest = np.sort(ranges, axis=0)[-2:]
    for channel in np.flatnonzero(widest / WILD > second).tolist():
        number = int(ranges[:, channel].argmax())
        values = rows[number][channel] / 2
        is_wild = np.abs(values - np.nanmedian(values)) / WILD > second[channel] / 2
        wild, sound = np.flatnonzero(is_wild), np.flatnonzero(~is_wild & ~np.isnan(values))
        if 0 < len(wild) <= max(1, len(values) // BRIDGE_DIVISOR) < len(sound):
            rows[number] = rows[number].copy()
            rows[number][channel, wild] = 2 * np.interp(wild, sound, values[sound])
            places.append((number, channel, int(wild[0])))
    return replace(windows, rows=rows) if places else windows, places
