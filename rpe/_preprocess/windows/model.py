"""The step that turns windows of any length into the rows of a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from rpe._inputs.layout import Layout
from rpe._inputs.windows import Windows
from rpe._preprocess.step import Rows, Step

#: Standardised values are held within this of zero, so that float32 holds them.
FARTHEST = 1e30
#: A gap is bridged by a straight line if it is at most the window's length over this, or one step. A longer line would
#: pass for a real, quiet stretch, so such a gap is left to the filler, which lowers the row's confidence.
BRIDGE_DIVISOR = 20
#: Nor is a channel bridged that has less than this fraction of its values. It would be mostly straight lines.
LEAST_KNOWN = 0.4
#: A model that has seen one length refuses windows that are longer or shorter by more than this factor.
MOST_STRETCH = 1.25
#: Windows are laid out about this many values at a time. More would fall out of the cache, and fewer cost more calls.
PIECE_VALUES = 2**15

_checks_lengths = ContextVar("checks_lengths", default=True)


@contextmanager
def any_length() -> Iterator[None]:
    """For the folds of a study. A model of all its windows would take each of them, so a fold's model must too."""
    token = _checks_lengths.set(False)
    try:
        yield
    finally:
        _checks_lengths.reset(token)


class Lengths(NamedTuple):
    """Of the training windows."""

    shortest: int
    longest: int
    stretch: float  # the factor by which a new window may lie beyond them


def resampling(n_steps: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The steps[place, k] that make each of `length` places, and their weights[place, k], which sum to 1 over k.

    The weights fall in a straight line to either side. That is linear interpolation or, in a window that shrinks, an
    average over neighbours, so that no step is skipped.
    """
    spacing = (n_steps - 1) / max(length - 1, 1)
    places, reach = np.arange(length)[:, None] * (n_steps - 1) / max(length - 1, 1), max(spacing, 1)
    steps = np.floor(places - reach).astype(np.int64) + np.arange(1, 2 * int(np.ceil(reach)) + 1)
    weights = np.maximum(1 - np.abs(steps - places) / reach, 0) * ((steps >= 0) & (steps < n_steps))
    # A step without weight may be a gap, which would spoil the sum.
    return np.where(weights > 0, steps, np.rint(places).astype(np.int64)), weights / weights.sum(axis=1, keepdims=True)


def own_steps(n_steps: int, length: int) -> np.ndarray:
    """The middle `length` steps of a long window. A short one runs forwards, then backwards, and so on."""
    steps = (np.arange(length) + max(n_steps - length, 0) // 2) % (2 * n_steps)
    return np.minimum(steps, 2 * n_steps - 1 - steps)


def _resampled(values: np.ndarray, length: int) -> np.ndarray:
    if values.shape[-1] == length:
        return values
    steps, weights = resampling(values.shape[-1], length)
    # `take` keeps the last axis contiguous, so the order of the sum does not depend on the other axes.
    return (values.take(steps, axis=-1) * weights).sum(axis=-1)


def _bridge_gaps(channels: np.ndarray) -> None:
    """In place. A short gap at either end takes the nearest value."""
    n_steps = channels.shape[1]
    for channel in np.flatnonzero(np.isnan(channels).any(axis=1)):
        values, is_gap = channels[channel], np.isnan(channels[channel])
        known, gaps = np.flatnonzero(~is_gap), np.flatnonzero(is_gap)
        if len(known) >= LEAST_KNOWN * n_steps:
            sizes = np.diff(known, prepend=-1, append=n_steps)[np.searchsorted(known, gaps)] - 1
            short = gaps[sizes <= max(1, n_steps // BRIDGE_DIVISOR)]
            values[short] = np.interp(short, known, values[known])


def _by_length(windows: Windows) -> Iterator[tuple[int, np.ndarray]]:
    """Each length but 0, with the positions of the windows that have it, a few at a time."""
    lengths = windows.lengths
    for n_steps in np.unique(lengths[lengths > 0]).tolist():
        positions, size = np.flatnonzero(lengths == n_steps), max(1, PIECE_VALUES // (windows.n_channels * n_steps))
        for first in range(0, len(positions), size):
            yield n_steps, positions[first : first + size]


def _add_up(values: np.ndarray, steps: np.ndarray, n_steps: int) -> np.ndarray:
    """[..., step]: the sum of the values[..., i] that belong to each of steps[i]."""
    flat = values.reshape(-1, len(steps))
    sums = np.bincount((n_steps * np.arange(len(flat))[:, None] + steps).ravel(), flat.ravel(), len(flat) * n_steps)
    return sums.reshape(*values.shape[:-1], n_steps)


class Resampler(Step):
    """Standardises each channel, bridges short gaps, and lays the window out. An empty one becomes all NaN."""

    layout: Layout
    centre: np.ndarray  # this and the next have one entry a channel
    scale: np.ndarray
    lengths: Lengths | None = None  # only if they were unequal. Format 3 did not keep them.
    #: Only if some training values were wild: for each channel, the standardised size beyond which values are damped.
    reach: np.ndarray | None = None

    def width(self, n_columns: int) -> int:
        return self.layout.width

    def check(self, given: Windows, names: list[str] | None, first_row: int) -> None:
        if not _checks_lengths.get() or (self.layout.unequal and self.lengths is None):
            return
        shortest, longest, stretch = self.lengths or (self.layout.length, self.layout.length, MOST_STRETCH)
        least, most, lengths = int(np.ceil(shortest / stretch)), int(longest * stretch), given.lengths
        if (refused := (lengths > most) | ((lengths > 0) & (lengths < least))).any():
            number, seen = int(refused.argmax()), f"{shortest} to {longest}" if shortest < longest else longest
            raise ValueError(
                f"Window {first_row + number} of X has {lengths[number]} steps, not counting NaN at its end, but the "
                f"training windows had {seen}. This model takes {least} to {most}. If the sampling rate is the same, "
                "cut the recording into such windows, or fit on windows of this length too. If not, resample it."
            )

    def _standardised(self, windows: list[np.ndarray]) -> np.ndarray:
        """[window, channel, step], for windows of one length."""
        values = np.array(windows)
        with np.errstate(over="ignore"):
            values /= 2  # so that no difference overflows
            values -= self.centre[:, None] / 2
            values *= self.scale[:, None] * 2
        values.clip(-FARTHEST, FARTHEST, out=values)
        if self.reach is not None:  # by a logarithm, which keeps their order, since they may be a rare class's
            reach, sizes = self.reach[:, None], np.abs(values)
            damped = reach * (1 + np.log(np.maximum(sizes, reach) / reach))
            values = np.where(sizes > reach, np.copysign(damped, values), values)
        _bridge_gaps(values.reshape(-1, values.shape[2]))
        return values

    def apply(self, rows: Rows, n_jobs: int | None) -> Rows:
        """Values are rounded to float32, which halves the file, and hides the last bits that the units leave."""
        windows, layout = rows.values, self.layout
        table = np.full((len(windows.rows), layout.width), np.nan)
        resampled, at_own_rate = layout.resampled(table), layout.at_own_rate(table)
        for n_steps, positions in _by_length(windows):
            values = self._standardised([windows.rows[i] for i in positions])
            resampled[positions] = _resampled(values, layout.length).astype(np.float32)
            if layout.unequal:
                at_own_rate[positions] = values[:, :, own_steps(n_steps, layout.length)].astype(np.float32)
                table[positions, -1] = np.float32(np.log(n_steps / layout.length))
        return rows._replace(values=table)

    def apply_keeping_gaps(self, rows: Rows, n_jobs: int | None) -> Rows:
        """A resampled value is missing if the step nearest to it was, although that gap was bridged."""
        result, windows, last = self.apply(rows, n_jobs), rows.values, max(self.layout.length - 1, 1)
        resampled = self.layout.resampled(result.values)
        for i, window in enumerate(windows.rows):
            if (gaps := np.isnan(window)).any():
                nearest = (2 * np.arange(self.layout.length) * (window.shape[1] - 1) + last) // (2 * last)
                resampled[i][gaps[:, nearest]] = np.nan
        return result

    def onto_steps(self, amounts: np.ndarray, n_steps: int) -> np.ndarray:
        """Shares amounts[..., column] among [..., channel, step] of a window. That of the length is shared equally."""
        layout = self.layout
        steps, weights = resampling(n_steps, layout.length)
        weighted = layout.resampled(amounts)[..., None] * weights
        shared = _add_up(weighted.reshape(*weighted.shape[:-2], -1), steps.ravel(), n_steps)
        if layout.unequal:
            shared += _add_up(layout.at_own_rate(amounts), own_steps(n_steps, layout.length), n_steps)
            shared += amounts[..., -1, None, None] / (layout.n_channels * n_steps)
        return shared

    def carry_back(self, contributions: np.ndarray, before: Rows, after: Rows) -> np.ndarray:
        """[row, output, channel, step], with zeros beyond a window's end."""
        windows = before.values
        out = np.zeros((*contributions.shape[:2], windows.n_channels, windows.longest))
        for n_steps, positions in _by_length(windows):
            out[positions, :, :, :n_steps] = self.onto_steps(contributions[positions], n_steps)
        return out
