"""Windows that come as data frames: which way time runs in each, and long frames that hold many."""

import re
from collections.abc import Sequence, Sized
from itertools import pairwise
from typing import Any

import numpy as np

from rpe._inputs.cells import NUMBERS, some
from rpe._inputs.containers import as_array, columns_of, headings_of, is_frame
from rpe._inputs.names import feature_names
from rpe._inputs.warning import DataWarning, warn

#: The name of a column of times. A bare "t" may be a temperature.
CLOCK = re.compile(r"(date|elapsed)?[ _]?time[ _]?(stamp|point|step)?s?([ _(\[]+(s|sec|ms|us|ns)[)\]]?)?", re.I)
#: The name of an axis of steps, or what is left of their labels without the digits, as of "step12" or "09:30:00.25".
STEPS = re.compile(rf"{CLOCK.pattern}|steps?|[-/ T]*:[-+:. Z]*|--|//", re.I)
#: What is left of the labels of numbered channels.
CHANNELS = re.compile(r"ch|chan|channel|dim|var|sensor|electrode|lead|axis|eeg|emg", re.I)
#: Frames whose labels tell nothing have time down the rows if those outnumber the columns this many times.
TALL = 4
#: What labels can be, from the least like time to the most.
NAMES, NUMBERED, TIMES = range(3)


def is_series(X: Any) -> bool:
    return hasattr(type(X), "iloc") and X.ndim == 1


def _is_time(axis: Any) -> bool:
    """Of a pandas index, by its type or name."""
    is_dated = axis.dtype.kind in "mM" or str(axis.dtype).startswith("period")
    return is_dated or bool(STEPS.fullmatch(str(axis.name)))


def _kind_of_labels(labels: list[Any], n_across: int) -> int:
    """`n_across` is the size of the other axis."""
    if all(isinstance(label, NUMBERS) for label in labels):
        return NUMBERED
    stems = {re.sub(r"[\d_.]", "", str(label)).strip() for label in labels}
    if len(labels) > 1 and all(map(STEPS.fullmatch, stems)):
        return TIMES
    # Such as "V1" to "V64". Channels are numbered so too, but are seldom more than the steps.
    is_count = len(stems) == 1 and len(labels) > n_across and not CHANNELS.fullmatch(min(stems))
    return NUMBERED if is_count else NAMES


def _kinds_of_axes(frame: Any) -> tuple[int, int]:
    """Of its rows and its columns."""
    n_rows, n_columns = frame.shape
    if not hasattr(type(frame), "iloc"):  # its rows have no labels
        return NUMBERED, _kind_of_labels(headings_of(frame) or [], n_rows)
    return (
        TIMES if _is_time(frame.index) else _kind_of_labels(frame.index.tolist(), n_columns),
        TIMES if _is_time(frame.columns) else _kind_of_labels(frame.columns.tolist(), n_rows),
    )


def time_runs_down(frames: Sequence[Any], n_channels: int | None) -> bool:
    """Whether the channels are the columns. `n_channels` is the model's, or None in a fit."""
    heights, widths = ({frame.shape[axis] for frame in frames} for axis in (0, 1))
    if (heights == {n_channels}) != (widths == {n_channels}):
        return widths == {n_channels}
    of_rows, of_columns = _kinds_of_axes(max(frames, key=lambda frame: frame.shape[0] * frame.shape[1]))
    if of_rows != of_columns:
        return of_rows > of_columns
    if len(heights) > 1 or len(widths) > 1:  # only time may vary
        return len(heights) > len(widths)
    has_names = hasattr(type(frames[0]), "iloc") and not isinstance(next(iter(frames[0].index), 0), NUMBERS)
    is_tall = of_rows == NUMBERED and not has_names and min(heights) >= TALL * min(widths)
    if is_tall and n_channels is None:
        warn(
            f"The labels of these frames do not say which way time runs, so their {min(heights)} rows are taken as "
            f"steps, and their {min(widths)} columns as channels. To settle it, give the channels names.",
            DataWarning,
        )
    return is_tall


def read_columns(frame: Any, *, announce: bool) -> tuple[np.ndarray, list[str] | None]:
    """[channel, step] and the channels' names, from a frame with time down its rows.

    A column of times is no channel. Rows with timestamps are put in their order.
    """
    headings, cells = headings_of(frame) or [], as_array(frame).T
    stamps = frame.index.to_numpy() if hasattr(type(frame), "iloc") and frame.index.dtype.kind in "mM" else None
    is_clock = [bool(CLOCK.fullmatch(str(heading))) for heading in headings]
    if any(is_clock) or cells.dtype.kind in "OmM" or not hasattr(type(frame), "iloc"):
        channels = []
        for j, column in enumerate(columns_of(frame)):
            values = as_array(column)
            if (column if is_series(column) else values).dtype.kind in "mM":  # NumPy has no time zones
                is_clock[j], stamps = True, values if stamps is None else stamps
            elif not is_clock[j]:
                channels.append(values)
        cells = np.array(channels).reshape(len(channels), frame.shape[0])
    if announce and any(is_clock):
        clocks = some(heading for heading, clock in zip(headings, is_clock) if clock)
        warn(f"Column {clocks} holds the time of each step, so it is not taken as a channel.", DataWarning)
    if stamps is not None and (stamps[1:] < stamps[:-1]).any():
        cells = cells[:, np.argsort(stamps, kind="stable")]
    return cells, feature_names([heading for heading, clock in zip(headings, is_clock) if not clock])


def has_levels(X: Any) -> bool:
    """Whether X may be a long frame, with a row for each step of each case. It may as well be a table."""
    return hasattr(type(X), "iloc") and X.index.nlevels > 1 and len(X) > 0


def _time_level(index: Any) -> int:
    """The last one that is named so, or else the last."""
    named = [level for level, name in enumerate(index.names) if STEPS.fullmatch(str(name))]
    return named[-1] if named else index.nlevels - 1


def split_cases(X: Any) -> Any:
    """A long frame as a series of frames, one for each case, in the order in which they first appear."""
    frame, level = X if is_frame(X) else X.to_frame(), _time_level(X.index)
    (codes, cases), times = X.index.droplevel(level).factorize(use_na_sentinel=False), X.index.get_level_values(level)
    if (np.diff(codes) < 0).any() and not cases.is_monotonic_increasing:
        raise ValueError("The rows of X's cases are mixed, so the cases have no clear order. Pass X.sort_index().")
    if times.dtype.kind in "iuf" and X.index.has_duplicates:
        raise ValueError(f"X has several rows at {X.index[X.index.duplicated()][0]}. Give each case its own id.")
    if times.dtype.kind in "iufmM":
        order, times = np.lexsort((times.argsort(kind="stable").argsort(), codes)), times.rename("time")
    else:  # text does not sort as time does, and may name channels
        order = np.argsort(codes, kind="stable")
    frame = frame.set_axis(times)
    frame = frame.iloc[order] if (np.diff(order) < 0).any() else frame
    edges = np.append(0, np.bincount(codes).cumsum())
    pieces = np.fromiter((frame.iloc[first:last] for first, last in pairwise(edges)), object)
    return type(times.to_series())(pieces, cases)


def by_case(X: Any, y: Any) -> Any:
    """X itself or, if it is a long frame and y has a label for each case and not for each row, its cases."""
    if not has_levels(X) or not isinstance(y, Sized) or getattr(y, "ndim", 1) == 0 or len(y) == len(X):
        return X
    if (n_cases := len(X.index.droplevel(_time_level(X.index)).unique())) != len(y):
        raise ValueError(
            f"y has {len(y)} labels, but X has {len(X)} rows, which its index puts in {n_cases} cases. A table needs "
            "a label for each row, and a long frame of recordings one for each case."
        )
    return split_cases(X)
