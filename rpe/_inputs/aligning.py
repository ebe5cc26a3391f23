"""Picks a model's columns, by name, out of a table that has others too, lacks some, or has them in another order."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from rpe._inputs.cells import REAL, as_floats, some
from rpe._inputs.containers import as_array, columns_of, headings_of, is_frame, is_sparse, tuple_fields, values_of
from rpe._inputs.names import comparable_names, feature_names


class Aligned(NamedTuple):
    table: Any
    absent: np.ndarray  # a mask of the model's columns
    n_dropped: int  # of the table's


def _positions_by_name(names: list[str]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, name in enumerate(names):
        positions[name].append(position)
    return positions


def find_namesakes(names: list[str] | None, columns: np.ndarray) -> np.ndarray | None:
    """[column, 2]: its rank among the table's columns of its name, and their number. None if each is the only one."""
    if names is None:
        return None
    positions = _positions_by_name(names)
    found = np.array([(positions[names[j]].index(j), len(positions[names[j]])) for j in columns.tolist()], np.int64)
    return found if (found[:, 1] > 1).any() else None


def _match(names: list[str], expected: list[str], namesakes: np.ndarray | None) -> np.ndarray:
    """The position in `names` of each of `expected`, or -1.

    A repeated name is matched in order, if it is there as often as in the model, or as in a panel's training table.
    """
    have, want = map(_positions_by_name, comparable_names(names, expected))
    sources, shared = np.full(len(expected), -1), [name for name in want if name in have]
    if not shared:
        raise ValueError(
            f"No column name of X is one of the model's. X has {some(names, 3)}; the model has {some(expected, 3)}. "
            "Rename the columns or, if the features are X's rows, transpose it."
        )
    for name in shared:
        if namesakes is not None and (namesakes[want[name], 1] == len(have[name])).all():
            have[name] = [have[name][rank] for rank in namesakes[want[name], 0]]
    if unclear := [expected[want[name][0]] for name in shared if len(have[name]) != len(want[name])]:
        raise ValueError(
            f"The name {some(unclear)} is repeated in X or in the model, and not equally often, so its columns cannot "
            "be matched. Keep one column of each such name, or average them."
        )
    for name in shared:
        sources[want[name]] = have[name]
    return sources


def _of_frame(frame: Any, names: list[str], sources: np.ndarray) -> np.ndarray:
    """Only these columns are read, so the others may hold anything."""
    if hasattr(type(frame), "iloc") and (cells := np.asarray(frame.iloc[:, sources])).dtype.kind in REAL:
        return cells
    columns = list(columns_of(frame))
    return _one_by_one([as_array(columns[j]) for j in sources.tolist()], names, sources)


def _one_by_one(columns: Any, names: list[str], sources: np.ndarray) -> np.ndarray:
    """So that an error names the caller's column."""
    return np.hstack([as_floats(cells[:, None], names, first_column=j) for cells, j in zip(columns, sources.tolist())])


def _select(X: Any, names: list[str], sources: np.ndarray) -> Any:
    if is_frame(X):
        return _of_frame(X, names, sources)
    values = np.array(X, object) if tuple_fields(X) else values_of(X, names)
    if values.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {values.shape}. Pass one row as [row].")
    values = values[:, sources]
    return values if values.dtype.kind in REAL else _one_by_one(values.T, names, sources)


def _sparse_with_gaps(present: Any, absent: np.ndarray) -> Any:
    """Each row's stored values, followed by its gaps, and then sorted."""
    n, n_gaps = present.shape[0], np.count_nonzero(absent)
    ends = np.repeat(present.indptr[1:], n_gaps)
    values = np.insert(present.data.astype(np.float64), ends, np.nan)
    columns = np.insert(np.flatnonzero(~absent)[present.indices], ends, np.tile(np.flatnonzero(absent), n))
    edges = present.indptr + n_gaps * np.arange(n + 1)
    return type(present)((values, columns, edges), shape=(n, len(absent))).sorted_indices()


def _sparse_with_zeros(present: Any, absent: np.ndarray) -> Any:
    stored = present.data.astype(np.float64), np.flatnonzero(~absent)[present.indices], present.indptr
    return type(present)(stored, shape=(present.shape[0], len(absent))).sorted_indices()


def align_columns(X: Any, expected: list[str] | None, namesakes: np.ndarray | None, *, zeros: bool) -> Aligned:
    """Absent columns hold NaN, or `zeros`."""
    if expected is None:
        raise ValueError("This model was fitted without column names, so align has none to match. Fit on a data frame.")
    if (names := feature_names(headings_of(X)) or tuple_fields(X)) is None:
        raise ValueError(f"align matches columns by name, and this {type(X).__name__} has none. Pass a data frame.")
    sources = _match(names, expected, namesakes)
    absent = sources < 0
    present = _select(X, names, sources[~absent])
    n_dropped = len(names) - present.shape[1]
    if is_sparse(present):
        return Aligned((_sparse_with_zeros if zeros else _sparse_with_gaps)(present, absent), absent, n_dropped)
    values = np.full((len(present), len(expected)), 0.0 if zeros else np.nan)
    values[:, ~absent] = present
    table = type(X)(values, index=X.index, columns=expected) if hasattr(type(X), "iloc") else values
    return Aligned(table, absent, n_dropped)
