"""Warns of training data that gives good held-out scores for a reason that new rows will not share."""

import numpy as np

from rpe._fit.data import Training
from rpe._fit.groups import without_copies
from rpe._fit.leaks import find_row_counters, find_uneven_gaps
from rpe._fit.overlaps import has_overlapping_windows
from rpe._fit.replicates import has_replicates
from rpe._tables.table import Data, some
from rpe._tables.warning import DataWarning, warn

__all__ = ["DataWarning", "warn_of_pitfalls"]


def _related_rows(X: Data, y: np.ndarray) -> str | None:
    X, y, groups, _ = without_copies(X, y, None)
    if has_overlapping_windows(X):
        return (
            "Many rows begin with a stretch of another row, as overlapping windows of one recording do. "
            "Held-out scores and probabilities are then far too sure. Pass groups=recording."
        )
    if has_replicates(Training(X, y, np.ones(y.max() + 1), groups)):
        return (
            "Many rows have a near twin of the same class, as replicates of one subject or SMOTE's rows do. "
            "Held-out scores and probabilities are then far too sure. Pass groups=subject, and use "
            "class_weight in place of oversampling."
        )
    return None


def _columns(columns: np.ndarray, names: list[str] | None) -> str:
    return some(j if names is None else names[j] for j in columns.tolist())


def _uneven_gaps(
    X: Data, classes: np.ndarray, y: np.ndarray, groups: np.ndarray | None, names: list[str] | None
) -> str | None:
    if (found := find_uneven_gaps(X, y, groups)) is None:
        return None
    where = "" if found.column is None else f" in column {_columns(np.array([found.column]), names)}"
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


def warn_of_pitfalls(
    X: Data,
    classes: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    names: list[str] | None,
    *,
    holds_rows_out: bool = True,
) -> None:
    """Gives one `DataWarning` for each pitfall that it finds.

    X is from `read_training`, with its gaps and repeated rows. `y` holds positions in `classes`, and `groups` the
    caller's groups as numbers. Related rows are sought only if there are no groups and the caller `holds_rows_out`.
    """
    messages = [
        _related_rows(X, y) if holds_rows_out and groups is None else None,
        _uneven_gaps(X, classes, y, groups, names),
        _row_counters(X, y, names),
    ]
    for message in filter(None, messages):
        warn(message, DataWarning)
