"""Gets headings and arrays out of containers, by the protocols that they offer. No library is imported.

`np.asarray` alone cannot be trusted. It drops masks, gives polars' dates as numbers, and gives a null in an Arrow
dictionary column as one of the other values. So a frame is converted whole only if it declares plain numbers.
"""

import re
from collections.abc import Iterable, Sequence, Sized
from typing import Any

import numpy as np

from rpe._inputs.cells import REAL, as_floats
from rpe._inputs.names import check_names, feature_names

# Column types, by the names that pandas, polars and Arrow print for them.
PLAIN = re.compile(r"(u?int\d+|float\d*|double|halffloat|bool|boolean)(\[pyarrow\])?", re.IGNORECASE)
CATEGORICAL = re.compile(r"categor|dictionary|enum", re.IGNORECASE)
MOSTLY_ZERO = re.compile(r"Sparse\[(u?int|float|bool)\d*, (np\.\w+\()?(0|0\.0|False)\)?\]")

#: Rows of these types have neither names nor a mask.
BARE_ROWS = frozenset({list, tuple, np.ndarray})


def is_sparse(X: Any) -> bool:
    return hasattr(type(X), "tocsr")


def is_frame(X: Any) -> bool:
    # Not hasattr(X, ...), which a series answers from its labels.
    return hasattr(type(X), "__array__") and (hasattr(type(X), "columns") or "columns" in getattr(X, "__dict__", ()))


def is_list(X: Any) -> bool:
    return type(X) is list or (isinstance(X, Sequence) and not isinstance(X, str | bytes | memoryview))


def is_categorical(column: Any) -> bool:
    if is_frame(column):
        return any(CATEGORICAL.match(str(kind)) for kind in _column_types(column))
    return bool(CATEGORICAL.match(str(getattr(column, "dtype", getattr(column, "type", "")))))


def categorical_columns(X: Any) -> list[int]:
    kinds = _column_types(X) if is_frame(X) else []
    categorical = {kind for kind in set(kinds) if CATEGORICAL.match(str(kind))}
    return [j for j, kind in enumerate(kinds) if kind in categorical]


def _column_types(frame: Any) -> list[Any]:
    return _listed(frame.schema.types if hasattr(type(frame), "column_names") else getattr(frame, "dtypes", ()))


def columns_of(frame: Any) -> Iterable[Any]:
    """By position, since names may repeat."""
    if hasattr(type(frame), "items"):
        return (column for _, column in frame.items())
    return frame.columns if hasattr(type(frame), "column_names") else (frame[name] for name in frame.columns)


def _listed(values: Any) -> list[Any]:
    return values.tolist() if hasattr(values, "tolist") else list(values)


def headings_of(X: Any) -> list[Any] | None:
    """What a table calls its columns, or a row its values."""
    kind = type(X)
    if is_list(X):
        return _shared_headings(X)
    if is_frame(X):
        return _listed(X.column_names if hasattr(kind, "column_names") else X.columns)
    if hasattr(kind, "var_names"):  # annotated data
        return _listed(X.var_names)
    if hasattr(kind, "indexes") and hasattr(kind, "ndim") and X.dims and X.dims[-1] in X.indexes:
        return _listed(X.indexes[X.dims[-1]])  # an array with coordinates
    if hasattr(kind, "keys") and getattr(X, "ndim", None) == 1:  # a series
        return _listed(X.keys())
    return None


def _shared_headings(rows: Sequence[Any]) -> list[Any] | None:
    """The headings of the rows that have them, which must agree."""
    if BARE_ROWS.issuperset(map(type, rows)):
        return None
    shared: list[Any] | None = None
    names = None
    for number, row in enumerate(rows):
        headings = None if isinstance(row, list | tuple) else headings_of(row)
        if headings is None:
            continue
        own = feature_names(headings)
        if shared is not None and own != names:
            try:
                check_names(own, len(headings), names, len(shared))
            except ValueError as error:
                raise ValueError(f"Row {number} of X has other names than the rows before it. {error}") from None
        if names is None:
            shared, names = headings, own
    return shared


def tuple_fields(X: Any) -> list[str] | None:
    """The fields of a list of named tuples. They may be column names that were rewritten to be identifiers."""
    return list(X[0]._fields) if is_list(X) and len(X) and hasattr(type(X[0]), "_fields") else None


def _converted(container: Any) -> np.ndarray:
    """`np.asarray`, which may end in any exception of the container's library."""
    try:
        return np.asarray(container)
    except (MemoryError, OSError, Warning):  # these say nothing against the container
        raise
    except Exception as error:
        raise ValueError(f"This {type(container).__name__} does not convert to a NumPy array: {error}") from error


def as_array(container: Any) -> np.ndarray:
    """`np.asarray`, with NaN or None for each value that the container masks or marks as null."""
    array = _converted(container)
    if hasattr(type(container), "is_null"):
        missing = np.asarray(container.is_null())
    elif hasattr(type(container), "filled"):
        missing = np.asarray(container.mask)
    else:
        return array
    if array.dtype.names or not missing.any():
        return array
    if array.dtype.kind in REAL:
        return np.where(missing, np.float64(np.nan), array)
    objects = np.fromiter(array.flat, object, array.size).reshape(array.shape)  # astype makes integers of dates
    objects[missing] = None
    return objects


def _single_row(frame: Any) -> np.ndarray | None:
    """A frame's only row if it is plainly numbers, found sooner than a frame lists its column types."""
    if hasattr(type(frame), "row"):  # as Python objects, so a date is still a date
        row = frame.row(0)
        return np.array([row], np.float64) if {float, int, bool}.issuperset(map(type, row)) else None
    if hasattr(type(frame), "schema"):  # its conversion casts
        return None
    values = _converted(frame)
    return values if values.dtype.kind in REAL else None


def _frame_values(frame: Any, names: list[str] | None) -> Any:
    if isinstance(frame, Sized) and len(frame) == 1 and (row := _single_row(frame)) is not None:
        return row
    kinds = [str(kind) for kind in set(_column_types(frame))]
    if all(map(PLAIN.fullmatch, kinds)):
        return _converted(frame)
    if all(map(MOSTLY_ZERO.fullmatch, kinds)):
        return frame.sparse.to_coo().tocsr()
    columns = []
    for j, column in enumerate(columns_of(frame)):
        cells = as_array(column)
        if cells.ndim != 1:  # each cell holds several values
            cells = np.fromiter(cells.tolist(), object)
        columns.append(as_floats(cells[:, None], names, first_column=j))
    return np.hstack(columns)


def _row_values(rows: Sequence[Any], names: list[str] | None) -> np.ndarray:
    if not BARE_ROWS.issuperset(map(type, rows)):
        rows = [row if isinstance(row, list | tuple) else _row_array(row) for row in rows]
    try:
        values = np.asarray(rows)
    except ValueError as error:
        raise ValueError(
            "X must have rows of one length, with one number in each cell. AutoRPEnsembleClassifier takes recordings "
            f"of unequal lengths as windows of one channel: [[row] for row in X]. NumPy says: {error}"
        ) from None
    if values.dtype.kind not in REAL and values.dtype != object and values.ndim == 2:
        # One text or complex cell turns the others into its own kind, so look for it among the cells as given.
        as_floats(np.array([list(row) for row in rows], object), names)
    return values


def _row_array(row: Any) -> np.ndarray:
    if is_sparse(row):
        raise ValueError(
            f"A row of X is a {type(row).__name__}, which does not convert to a NumPy array. Join sparse rows with "
            "scipy.sparse.vstack([row.reshape(1, -1) for row in X])."
        )
    _check_convertible(row, "A row of X")
    return as_array(row)


def _check_convertible(X: Any, subject: str) -> None:
    """NumPy would walk through an unknown container element by element, perhaps for minutes."""
    offers_array = hasattr(X, "__array__") or hasattr(X, "__array_interface__") or isinstance(X, memoryview)
    if hasattr(type(X), "shape") and not offers_array:
        raise ValueError(f"{subject} is a {type(X).__name__}, which does not convert to a NumPy array.")


def values_of(X: Any, names: list[str] | None) -> Any:
    """An array of any shape and dtype, or a sparse matrix. `names` are for messages."""
    if is_list(X):
        return _row_values(X, names)
    if is_frame(X):
        return _frame_values(X, names)
    if hasattr(type(X), "var_names"):
        return values_of(X.X, names)
    if is_sparse(X):
        return X.tocsr()
    _check_convertible(X, "X")
    return as_array(X)
