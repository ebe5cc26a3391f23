"""Deals with training data that gives good held-out scores for a reason that new rows will not share.

What can only mislead is repaired. What may be a true signal stays. Either way the caller is told.
"""

from typing import NamedTuple

import numpy as np

from rpe._checks.batches import Batches
from rpe._checks.leaks import find_label_copies, find_row_counters, find_uneven_gaps
from rpe._checks.links import link_rows
from rpe._checks.overlaps import find_overlaps
from rpe._checks.replicates import find_replicates
from rpe._checks.windows import ends_in_padding, seem_swapped, side_by_side
from rpe._inputs.cells import some
from rpe._inputs.ignoring import zeroed
from rpe._inputs.table import Data
from rpe._inputs.warning import DataWarning, warn
from rpe._inputs.windows import SWAPPED, Windows
from rpe._training.groups import without_copies


class Review(NamedTuple):
    """The training data, repaired."""

    X: Data | Windows  # with 0 in the ignored columns
    groups: np.ndarray | None  # the caller's, or else those that were detected
    ignored: np.ndarray | None
    messages: list[str]

    def tell(self) -> None:
        for message in self.messages:
            warn(message, DataWarning)


def _related_rows(X: Data, y: np.ndarray, batches: Batches | None) -> tuple[np.ndarray | None, str | None]:
    """Groups for the rows, if they are seen to need them, and what to say of that."""
    X, y, _, stands_for = without_copies(X, y, None)
    kept = slice(None) if stands_for is None else np.unique(stands_for, return_index=True)[1]
    if (links := find_overlaps(X)) is not None:
        seen = "Many rows begin with a stretch of another row, as overlapping windows of one recording do."
        advice = "pass groups=recording."
    elif (links := find_replicates(X, y, batches and batches.codes[kept])) is not None:
        seen = "Many rows have a near twin of the same class, as replicates of one subject or SMOTE's rows do."
        advice = "pass groups=subject, and use class_weight in place of oversampling."
    else:
        return None, None
    groups, were_cut = link_rows(links, y)
    groups = groups if stands_for is None else groups[stands_for]
    cut = " A chain of them ran through most of a class and had to be cut, so held-out scores may still be too high."
    return groups, (
        f"{seen} The {len(groups)} rows were therefore put in {groups.max() + 1} groups, and each is held out whole."
        f"{cut if were_cut else ''} Some related rows may have been missed, so if you can, {advice} If the rows are "
        f"independent, pass groups=range({len(groups)})."
    )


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


def _row_counters(X: Data, y: np.ndarray, names: list[str] | None) -> tuple[np.ndarray | None, str | None]:
    """The columns to ignore, and what to say of them."""
    if not len(columns := find_row_counters(X, y)):
        return None, None
    seen = f"Column {_columns(columns, names)} seems to count the rows or the subjects."
    if len(columns) == X.shape[1]:
        return None, f"{seen} X has no other column, so it is taken for a measurement."
    return columns, (
        f"{seen} It would give the class away here and say nothing of new rows, so it is ignored. If it is a "
        "measurement that the rows were sorted by, shuffle them."
    )


def _label_copies(X: Data, y: np.ndarray, names: list[str] | None) -> str | None:
    if not len(columns := find_label_copies(X, y)):
        return None
    return (
        f"Column {_columns(columns, names)} has one value in each class, as a copy of the label has. It may be a true "
        "marker, so it is used. Drop it, unless it will be known for new rows before their class is."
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


def review(
    X: Data | Windows,
    classes: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    names: list[str] | None,
    batches: Batches | None = None,
    *,
    holds_rows_out: bool = True,
) -> Review:
    """Repairs what it can, and has a message for each thing that it finds.

    X is as it was read, with its gaps and repeated rows. `y` holds positions in `classes`, and `groups` the
    caller's groups as numbers. Related rows are sought only if there are no groups and the caller `holds_rows_out`.
    """
    ignored, of_counters, of_relatives = None, None, None
    if not isinstance(X, Windows):  # first, since a counter hides that two rows are the same
        ignored, of_counters = _row_counters(X, y, names)
        X = X if ignored is None else zeroed(X, ignored)
    table = side_by_side(X) if isinstance(X, Windows) else X
    if holds_rows_out and groups is None:
        groups, of_relatives = _related_rows(table, y, batches)
    if isinstance(X, Windows):
        others = [_swapped_axes(X), _uneven_gaps(table, classes, y, groups, None, name_column=False)]
    else:
        others = [_padded_rows(X) or _uneven_gaps(X, classes, y, groups, names), _label_copies(X, y, names)]
    return Review(X, groups, ignored, [message for message in (of_relatives, *others, of_counters) if message])
