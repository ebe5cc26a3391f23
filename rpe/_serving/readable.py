"""Sets aside the rows that `Model.predict` would refuse, so that they cannot fail the others.

The input stage alone says which those are. A row that cannot even be opened stands in the table as infinities, which
every stage refuses.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from rpe._inputs.cells import NotANumberError, as_floats
from rpe._inputs.containers import BARE_ROWS, as_array, columns_of, headings_of, is_frame, is_list, is_sparse
from rpe._inputs.ignoring import index_columns, without_columns
from rpe._inputs.names import feature_names
from rpe._inputs.recordings import is_series
from rpe._inputs.table import Table, canonical
from rpe._inputs.windows import Windows
from rpe._preprocess.model import Stage


def _floats_or_infinity(cells: np.ndarray) -> np.ndarray:
    try:
        return as_floats(cells[:, None], None)[:, 0]
    except ValueError:
        if len(cells) == 1:
            return np.array([np.inf])
        return np.concatenate([_floats_or_infinity(half) for half in np.array_split(cells, 2)])


def _column_values(column: Any) -> np.ndarray:
    cells = as_array(column)
    if cells.ndim != 1:  # each cell holds several values
        return np.full(len(cells), np.inf)
    # One word makes a reader of CSV files take the whole column for text.
    return _floats_or_infinity(cells.astype(object) if cells.dtype.kind == "U" else cells)


def _open_by_column(stage: Stage, frame: Any) -> Table:
    """Its names have been checked."""
    if stored := [name for name in index_columns(frame) if name not in (stage.feature_names or ())]:
        frame = without_columns(frame, stored)
    values = np.column_stack([_column_values(column) for column in columns_of(frame)])
    return stage.open(values)._replace(names=feature_names(headings_of(frame)))


def _open_by_row(stage: Stage, X: Any, error: ValueError) -> Table:
    """Raises `error` if no row has the model's columns."""
    is_table, names, has_columns = stage.layout is None, None, False
    rows = [np.full(stage.n_features if is_table else (stage.n_features, 1), np.inf)] * len(X)
    for number, row in enumerate(X):
        try:
            values, names = stage.open([row])
            rows[number], has_columns = as_floats(values, None)[0] if is_table else values.rows[0], True
        except ValueError as own:
            is_sized = type(row) in BARE_ROWS and getattr(row, "ndim", 1) > 0
            has_columns |= len(row) == stage.n_features if is_sized else isinstance(own, NotANumberError)
    if not has_columns:
        raise error
    return Table(np.array(rows) if is_table else Windows(rows, stage.n_features, names), names)


def open_leniently(stage: Stage, X: Any) -> Table:
    """As `Stage.open`, but it raises only for what is wrong with the whole table."""
    try:
        table = stage.open(X)
    except ValueError as error:
        is_column_of_rows = is_series(X) or (isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1)
        if type(X) is not Table and (is_list(X) or is_column_of_rows):
            return _open_by_row(stage, X, error)
        if is_frame(X) and stage.layout is None and isinstance(error, NotANumberError):
            return _open_by_column(stage, X)
        raise
    if type(X) is not Table and is_list(X) and stage.layout is None and table.values.dtype.kind in "US":
        return _open_by_row(stage, X, ValueError())  # one number in quotes has turned every cell into text
    return table


def take_rows(table: Table, rows: np.ndarray) -> Table:
    values = table.values
    if not isinstance(values, Windows):
        return table._replace(values=values[rows])
    return table._replace(values=replace(values, rows=[values.rows[i] for i in rows]))


def _passes(stage: Stage, table: Table) -> bool:
    try:
        for _ in stage.chunks(table):
            pass
    except ValueError:
        return False
    return True


def readable_rows(stage: Stage, table: Table) -> np.ndarray:
    """Their positions. Halving finds a few bad rows among many in few checks."""
    if is_sparse(table.values):  # SciPy trusts the indices that it slices by
        table = table._replace(values=canonical(table.values))

    def among(rows: np.ndarray) -> np.ndarray:
        if _passes(stage, take_rows(table, rows)):
            return rows
        return rows[:0] if len(rows) == 1 else np.concatenate([among(half) for half in np.array_split(rows, 2)])

    every_row = np.arange(table.values.shape[0])
    return every_row if _passes(stage, table) else among(every_row)
