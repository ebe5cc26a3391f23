"""Warns of training data that gives good held-out scores for a reason that new rows will not share."""

import warnings

import numpy as np

from rpe._fit.data import Training
from rpe._fit.groups import without_copies
from rpe._fit.replicates import has_replicates
from rpe._tables.table import Data, is_sparse
from rpe._tables.warning import DataWarning

__all__ = ["DataWarning", "warn_of_pitfalls"]


def _related_rows(X: Data, y: np.ndarray) -> str | None:
    X, y, groups, _ = without_copies(X, y, None)
    if np.isnan(X.data if is_sparse(X) else X).any():
        X = X.copy()
        np.nan_to_num(X.data if is_sparse(X) else X, copy=False)
    if not has_replicates(Training(X, y, np.ones(y.max() + 1), groups)):
        return None
    return (
        "Many rows have a near twin of the same class, as replicates of one subject or SMOTE's rows do. "
        "Held-out scores and probabilities are then far too sure. Pass groups=subject, and use "
        "class_weight in place of oversampling."
    )


def warn_of_pitfalls(
    X: Data,
    classes: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    names: list[str] | None,
    *,
    holds_rows_out: bool = True,
    stacklevel: int = 4,
) -> None:
    """Gives one `DataWarning` for each pitfall that it finds.

    X is from `read_training`, with its gaps and repeated rows. `y` holds positions in `classes`, and `groups` the
    caller's groups as numbers. Related rows are sought only if there are no groups and the caller `holds_rows_out`.
    `stacklevel` counts from here, as in `warnings.warn`.
    """
    messages = [_related_rows(X, y) if holds_rows_out and groups is None else None]
    for message in filter(None, messages):
        warnings.warn(message, DataWarning, stacklevel=stacklevel)
