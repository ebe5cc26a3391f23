"""Takes columns that are no features out of the caller's table, which keeps its kind and is never changed."""

import re
from typing import Any

import numpy as np

from rpe._inputs.containers import headings_of, is_frame, is_sparse

#: What Arrow calls the unnamed index of a pandas frame. The name stays with it in Parquet files and polars frames.
STORED_INDEX = re.compile(r"__index_level_\d+__")


def _is_arrow(frame: Any) -> bool:
    return hasattr(type(frame), "column_names")


def index_columns(X: Any) -> list[str]:
    """The names of the columns in which a frame has stored a pandas index."""
    if not is_frame(X):
        return []
    declared = (X.schema.pandas_metadata or {}).get("index_columns", ()) if _is_arrow(X) else ()
    names = (name for name in headings_of(X) or () if isinstance(name, str))
    return [name for name in names if name in declared or STORED_INDEX.fullmatch(name)]


def without_columns(frame: Any, names: list[str]) -> Any:
    if _is_arrow(frame):
        return frame.select([j for j, name in enumerate(frame.column_names) if name not in names])
    return frame.drop(columns=names) if hasattr(type(frame), "iloc") else frame.drop(names)


def can_be_zeroed(X: Any) -> bool:
    """Whether X is a frame of pandas, polars or Arrow."""
    return is_frame(X) and (_is_arrow(X) or hasattr(type(X), "isetitem") or hasattr(type(X), "replace_column"))


def _zeroed_frame(frame: Any, columns: list[int]) -> Any:
    zeros = np.zeros(len(frame))
    if _is_arrow(frame):
        for j in columns:
            frame = frame.set_column(j, frame.column_names[j], [zeros] if hasattr(frame, "to_batches") else zeros)
        return frame
    if hasattr(type(frame), "isetitem"):
        frame = frame.copy(deep=False)
        for j in columns:
            cells = frame.iloc[:, j].array  # one dense column would have a sparse frame read as dense
            frame.isetitem(j, type(cells)(zeros, fill_value=0.0) if hasattr(cells, "sp_values") else zeros)
        return frame
    return frame.with_columns(**{frame.columns[j]: zeros for j in columns})


def zeroed(X: Any, columns: np.ndarray) -> Any:
    """A copy with 0 in these columns, whatever they held. X is a 2-D array, a sparse matrix, or `can_be_zeroed`."""
    if is_frame(X):
        return _zeroed_frame(X, columns.tolist())
    if is_sparse(X):
        X = X.tocsr(copy=True)
        X.data[np.isin(X.indices, columns)] = 0
        return X
    X = X.copy()
    X[:, columns] = 0
    return X
