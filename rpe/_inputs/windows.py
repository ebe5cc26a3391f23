"""Reads windows: rows that each hold several channels over time, and may differ in length."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rpe._inputs.cells import REAL, as_floats
from rpe._inputs.containers import as_array, is_frame, is_list, is_sparse
from rpe._inputs.names import check_names, feature_names
from rpe._inputs.recordings import has_levels, is_series, read_columns, split_cases, time_runs_down
from rpe._limits import require_memory

LAYOUT = "(rows, channels, time)"
SWAPPED = (
    f"Time and channels seem to be swapped: windows are {LAYOUT}. Pass X.transpose(0, 2, 1), or for a list "
    "[window.T for window in X]."
)
#: A fit holds at least this many float64 numbers for each value of the windows: the table, and its views.
FIT_COPIES = 4
FEWER = "Fit on fewer or shorter windows."
#: The windows that the size of an array is judged from, since its padding costs nothing.
N_MEASURED = 16


@dataclass(frozen=True)
class Windows:
    """Like a table, it has a `shape` of (rows, features). The features are the channels."""

    rows: Any  # a list of (channels, time) arrays, or one array of them
    n_channels: int
    names: list[str] | None  # of the channels

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.n_channels

    @property
    def lengths(self) -> np.ndarray:
        if isinstance(self.rows, np.ndarray):
            return np.full(len(self.rows), self.rows.shape[2], np.int64)
        return np.array([window.shape[1] for window in self.rows], np.int64)

    @property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    @property
    def median_length(self) -> int:
        """Of those that are not empty."""
        lengths = self.lengths
        return int(np.median(lengths[lengths > 0]))

    def has_gaps(self) -> bool:
        """Whether a checked window lacks a value, or is empty."""
        return any(not window.size or np.isnan(window).any() for window in self.rows)

    def copy_into(self, out: np.ndarray) -> None:
        """Fills out[row, channel, step], in which short windows end in NaN."""
        out[:] = np.nan
        for row, window in zip(out, self.rows):
            row[:, : window.shape[1]] = window


def _is_sequence(X: Any) -> bool:
    return is_list(X) or (isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1)


def _count_dimensions(X: Any) -> int:
    """Of nested lists, by their first items alone."""
    count = 0
    while count <= 3 and (_is_sequence(X) or is_series(X)) and len(X):
        count, X = count + 1, X.iloc[0] if is_series(X) else X[0]
    if is_sparse(X):
        return 0
    return count + (1 if is_list(X) else len(X.shape) if hasattr(type(X), "shape") else 0)


def are_windows(X: Any) -> bool:
    return type(X) is Windows or (not hasattr(type(X), "var_names") and _count_dimensions(X) == 3)


def not_a_table(X: Any) -> str:
    """What to say of windows that were given in place of a table."""
    is_listed = _is_sequence(X) or is_series(X)
    what = f"a list of {type(next(iter(X))).__name__}" if is_listed else f"of shape {tuple(X.shape)}"
    return (
        f"X is {what}, and so holds windows, {LAYOUT}, which only AutoRPEnsembleClassifier is fitted on. Use that, "
        "or reshape your data to give each sample one row."
    )


def _channel_names(X: Any) -> list[str] | None:
    """The labels of the last axis but one, in an array with coordinates or a data frame."""
    if hasattr(type(X), "indexes") and hasattr(type(X), "ndim"):
        channels, time = X.dims[-2:]
        if "time" in str(channels).lower() and "time" not in str(time).lower():
            raise ValueError(
                f"Time and channels are swapped: windows are {LAYOUT}, but X has the dimensions {X.dims}. "
                f"Pass X.transpose(..., {time!r}, {channels!r})."
            )
        return feature_names(X.indexes[channels].tolist()) if channels in X.indexes else None
    return feature_names(X.index.tolist()) if hasattr(type(X), "iloc") else None


def _one_window(window: Any, number: int) -> tuple[np.ndarray, list[str] | None]:
    """Its cells, and the names of its channels."""
    try:
        cells = as_array(window)
    except ValueError:
        raise ValueError(f"The channels of window {number} differ in length. End the short ones in NaN.") from None
    if cells.ndim != 2:
        raise ValueError(f"Each window must be (channels, time), but window {number} has the shape {cells.shape}.")
    return cells, _channel_names(window)


def _from_list(X: Any, model_channels: int | None) -> Windows:
    frames = [window for window in X if is_frame(window)]
    is_down = bool(frames) and time_runs_down(frames, model_channels)
    read = [
        read_columns(window, announce=model_channels is None and number == 0)
        if is_down and is_frame(window)
        else _one_window(window, number)
        for number, window in enumerate(X)
    ]
    rows = [cells for cells, _ in read]
    n_channels, names = len(rows[0]), None
    for number, (cells, own) in enumerate(read):
        if len(cells) != n_channels:
            hint = f" {SWAPPED}" if len({each.shape[1] for each in rows}) == 1 else ""
            raise ValueError(f"Window {number} has {len(cells)} channels, but window 0 has {n_channels}.{hint}")
        if own is not None and own != names:
            try:
                check_names(own, n_channels, names := names or own, n_channels)
            except ValueError as error:
                raise ValueError(f"Window {number} has other channels than the windows before it. {error}") from None
    return Windows(rows, n_channels, names)


def _unchecked(X: Any, model_channels: int | None = None) -> Windows:
    """An array is not copied, and its cells are not looked at."""
    if type(X) is Windows:
        return X
    if _is_sequence(X) or is_series(X):
        return _from_list(X, model_channels)
    names, cells = _channel_names(X), as_array(X)
    if cells.ndim != 3:
        raise ValueError(f"X is a {type(X).__name__}, which does not convert to a NumPy array.")
    return Windows(cells, cells.shape[1], names)


def _checked(cells: np.ndarray, number: int, names: list[str] | None, allow_nan: bool) -> np.ndarray:
    """In float64, and without the steps at its end that no channel has a value for."""
    if cells.dtype.kind not in REAL:
        try:
            cells = as_floats(cells, None)
        except ValueError as error:
            raise type(error)(f"In window {number}, whose rows are channels: {error}") from None
    if cells.size and np.isfinite(window := np.asarray(cells, np.float64)).all():
        return window
    present = np.flatnonzero(~np.isnan(cells).all(axis=0))
    window = np.asarray(cells[:, : present[-1] + 1 if len(present) else 0], np.float64)
    advice = "This model needs every value. Fit it again with the default missing='auto' to have gaps filled."
    if not window.size and not allow_nan:
        raise ValueError(f"Window {number} of X is empty, or all NaN. {advice}")
    if (bad := np.isinf(window) if allow_nan else ~np.isfinite(window)).any():
        channel, step = divmod(int(bad.argmax()), window.shape[1])
        where = f"window {number}, channel {channel}" + (f" ({names[channel]!r})" if names else "") + f", step {step}"
        if np.isnan(window[channel, step]):
            raise ValueError(f"X holds NaN at {where}, before the end of the window. {advice}")
        raise ValueError(f"X holds infinity at {where}. rpe needs finite values.")
    return window


def _are_padded_across_channels(windows: Windows) -> bool:
    """Whether it is the last channels that are all NaN, in varying numbers, as the last steps should be."""
    if windows.n_channels <= windows.longest or any(each.dtype.kind != "f" for each in windows.rows):
        return False
    absent = np.array([np.isnan(window).all(axis=1) for window in windows.rows])
    return bool((absent[:, 1:] >= absent[:, :-1]).all()) and len(np.unique(absent.sum(axis=1))) > 3


def _require_memory_to_fit(rows: Any) -> None:
    """It reads only a few windows, since they may be views of one recording, or lie on a disk."""
    if n_rows := len(rows) if is_list(rows) else rows.shape[0]:
        measured = (as_array(rows[i]) for i in range(0, n_rows, -(-n_rows // N_MEASURED)))
        sizes = [each.size - (np.isnan(each).sum() if each.dtype.kind == "f" else 0) for each in measured]
        require_memory(8 * FIT_COPIES * n_rows * float(np.median(sizes)), FEWER)


def read_training_windows(X: Any, *, allow_nan: bool) -> Windows:
    """The checked windows to fit on. They may share memory with X."""
    if hasattr(type(X), "__array__") and len(X.shape) == 3:  # converting it may load all of it
        _require_memory_to_fit(X)
    if is_list((given := _unchecked(X)).rows):
        _require_memory_to_fit(given.rows)
    for count, what in zip(given.shape, ("windows", "channels")):
        if not count:
            raise ValueError(f"X has no {what}. Its shape should be {LAYOUT}.")
    if _are_padded_across_channels(given):
        raise ValueError(f"The windows end in channels that are all NaN. {SWAPPED}")
    windows = checked_windows(given, given.names, allow_nan=allow_nan)
    if not windows.longest:
        raise ValueError("Every window of X is empty, or all NaN.")
    return windows


def open_windows(X: Any, n_channels: int, expected: list[str] | None) -> Windows:
    """X as windows for a model with these channels. Their cells are checked by `window_chunks`."""
    if is_list(X) and not len(X):
        return Windows([], n_channels, expected)
    if not are_windows(X) and has_levels(X):
        X = split_cases(X)
    if not are_windows(X):
        has = f"has the shape {tuple(X.shape)}" if hasattr(type(X), "shape") else "is not that"
        hint = " For a table whose rows are windows, pass X[:, None]." * (n_channels == 1)
        raise ValueError(
            f"This model was fitted on windows of {n_channels} channel(s), so X must be {LAYOUT} or a list of "
            f"(channels, time) arrays. X {has}. Pass one window as [window].{hint}"
        )
    windows = _unchecked(X, n_channels)
    if windows.n_channels != n_channels and len(windows.rows) and all(w.shape[1] == n_channels for w in windows.rows):
        raise ValueError(f"X has {windows.n_channels} channels, but this model takes {n_channels}. {SWAPPED}")
    if windows.names is not None and windows.names != expected:
        check_names(windows.names, windows.n_channels, expected, n_channels)
    if windows.n_channels != n_channels:
        raise ValueError(f"X has {windows.n_channels} channels, but this model takes {n_channels}.")
    return windows


def checked_windows(windows: Windows, names: list[str] | None, first_row: int = 0, *, allow_nan: bool) -> Windows:
    """They may share memory with the given ones. `names` and `first_row` are for messages."""
    given = windows.rows
    is_plain = isinstance(given, np.ndarray) and given.dtype == np.float64 and given.size
    if is_plain and np.isfinite([given.min(), given.max()]).all():
        return Windows(given, windows.n_channels, names)
    rows = [_checked(cells, number, names, allow_nan) for number, cells in enumerate(given, first_row)]
    return Windows(rows, windows.n_channels, names)


def window_chunks(
    windows: Windows, expected: list[str] | None, *, allow_nan: bool, size: int
) -> Iterator[tuple[slice, Windows]]:
    """Checked windows, `size` at a time."""
    for first in range(0, len(windows.rows), size):
        chunk = slice(first, first + size)
        some = Windows(windows.rows[chunk], windows.n_channels, None)
        yield chunk, checked_windows(some, windows.names or expected, first, allow_nan=allow_nan)
