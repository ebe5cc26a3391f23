"""Warns of training data that gives good held-out scores for a reason that new rows will not share."""

import numpy as np

from rpe._fit.groups import without_copies
from rpe._fit.leaks import find_row_counters, find_uneven_gaps
from rpe._fit.overlaps import has_overlapping_windows
from rpe._fit.replicates import has_replicates
from rpe._fit.window_checks import ends_in_padding, seem_swapped, side_by_side
from rpe._tables.table import Data, some
from rpe._tables.warning import DataWarning, warn
from rpe._tables.windows import SWAPPED, Windows


def _related_rows(X: Data, y: np.ndarray) -> str | None:
    X, y, *_ = without_copies(X, y, None)
    if has_overlapping_windows(X):
        return (
            "Many rows begin with a stretch of another row, as overlapping windows of one recording do. "
            "Held-out scores and probabilities are then far too sure. Pass groups=recording."
        )
    if has_replicates(X, y):
        return (
            "Many rows have a near twin of the same class, as replicates of one subject or SMOTE's rows do. "
            "Held-out scores and probabilities are then far too sure. Pass groups=subject, and use "
            "class_weight in place of oversampling."
        )
    return None


def _columns(columns: np.ndarray, names: list[str] | None) -> str:
    return some(j if names is None else names[j] for j in columns.tolist())


def _uneven_gaps(
    X: Data,
    classes: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    names: list[str] | None,
    name_column: bool = True,
) -> str | None:
    if (found := find_uneven_gaps(X, y, groups)) is None:
        return None
    where = "" if found.column is None or not name_column else f" in column {_columns(np.array([found.column]), names)}"
    labels, most, least = classes.tolist(), found.rates.argmax(), found.rates.argmin()
    return (
        f"Missing values{where} are commoner in class {labels[most]!r} ({found.rates[most]:.1%}) than in class "
        f"{labels[least]!r} ({found.rates[least]:.1%}). The model can learn the class from the gaps, and held-out "
        "scores will reward that. Unless new rows will have their gaps for the same reason, drop the columns whose "
        "gaps differ by class."
    )


def _row_counters(X: Data, y: np.ndarray, names: list[str] | None) -> str | None:
    if not len(columns := find_row_counters(X, y)):
        return None
    return (
        f"Column {_columns(columns, names)} seems to count the rows of a sheet that was sorted by class. It gives the "
        "class away here, and will say nothing of new rows. Drop it, unless it is a measurement."
    )


def _padded_rows(X: Data) -> str | None:
    if not ends_in_padding(X):
        return None
    return (
        "Rows end in NaN, and differ in length. In a table those NaN are gaps, and are filled. If each row is a "
        "recording, give AutoRPEnsembleClassifier windows of (rows, channels, time): for one channel, "
        "np.asarray(X)[:, None]."
    )


def _swapped_axes(windows: Windows) -> str | None:
    if not seem_swapped(windows):
        return None
    return (
        f"The windows have {windows.n_channels} channels and {windows.longest} steps, and change more smoothly from "
        f"channel to channel than from step to step. {SWAPPED}"
    )


def warn_of_pitfalls(
    X: Data | Windows,
    classes: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    names: list[str] | None,
    *,
    holds_rows_out: bool = True,
) -> None:
    """Gives one `DataWarning` for each pitfall that it finds.

    X is as it was read, with its gaps and repeated rows. `y` holds positions in `classes`, and `groups` the
    caller's groups as numbers. Related rows are sought only if there are no groups and the caller `holds_rows_out`.
    """
    if isinstance(X, Windows):
        table = side_by_side(X)
        messages = [_swapped_axes(X), _uneven_gaps(table, classes, y, groups, None, name_column=False)]
    else:
        table = X
        messages = [_padded_rows(X) or _uneven_gaps(X, classes, y, groups, names), _row_counters(X, y, names)]
    if holds_rows_out and groups is None:
        messages.insert(0, _related_rows(table, y))
    for message in filter(None, messages):
        warn(message, DataWarning)
