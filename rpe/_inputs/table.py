"""Turns what callers pass as X into what the kernels read, or says what is wrong with it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._inputs.cells import REAL, as_floats, place, some
from rpe._inputs.containers import categorical_columns, headings_of, is_sparse, tuple_fields, values_of
from rpe._inputs.ignoring import index_columns, without_columns
from rpe._inputs.names import check_names, feature_names
from rpe._inputs.warning import DataWarning, warn

__all__ = ["is_sparse", "some"]  # passed on from the modules below

#: A C-ordered float64 array or a canonical float64 CSR matrix. SciPy is not imported to name the type.
Data = Any

#: The most rows, and copied values, that are scored at once. More spend less time in Python, and take more memory.
CHUNK_ROWS = 2**15
CHUNK_VALUES = 2**22


class Table(NamedTuple):
    """Rows to score, whose shape and names are checked, and whose cells are not yet."""

    values: Any  # a 2-D array of any dtype and layout, or a CSR matrix
    names: list[str] | None  # its own, not the model's


def without_index(X: Any) -> Any:
    """A table to fit on, less any columns that store a pandas index."""
    if not (stored := index_columns(X)):
        return X
    warn(f"Column {some(stored)} holds the index of a pandas frame, and is left out.", DataWarning)
    return without_columns(X, stored)


def read_training(X: Any, *, allow_nan: bool = False) -> tuple[Data, list[str] | None]:
    """The rows to fit on, and their feature names. They may share memory with X."""
    X = without_index(X)
    names = feature_names(_headings(X))
    values = _two_dimensional(X, names)
    for count, what in zip(values.shape, ("sample", "feature")):
        if not count:
            raise ValueError(f"X has 0 {what}(s) (shape={values.shape}) while a minimum of 1 is required.")
    data = as_data(values, names, allow_nan=allow_nan)
    if categorical := categorical_columns(X):
        warn(
            f"Column {some(j if names is None else names[j] for j in categorical)}: categorical, but taken as "
            "numbers, with their order and spacing. Encode it with sklearn.preprocessing.OneHotEncoder, or convert "
            "it to float if that is what you mean."
        )
    return data, names


def open_table(X: Any, n_features: int, expected: list[str] | None) -> Table:
    """X as rows for a model with these features. An array is not copied, and a `Table` is returned as it is."""
    if type(X) is np.ndarray and X.ndim == 2:
        table = Table(X, None)
    elif type(X) is Table:
        return X
    else:
        headings = _headings(X)
        names = feature_names(headings)
        if headings and names != expected:
            # A model from an earlier release may have an index among its features.
            if stored := [name for name in index_columns(X) if name not in (expected or ())]:
                return open_table(without_columns(X, stored), n_features, expected)
            _check_names(names, len(headings), expected, n_features)
        elif headings is None and expected and (fields := tuple_fields(X)) and set(fields) == set(expected):
            _check_names(fields, len(fields), expected, n_features)
        table = Table(_two_dimensional(X, names or expected), names)
    if (width := table.values.shape[1]) != n_features:
        raise ValueError(f"X has {width} features, but rpe is expecting {n_features} features as input.")
    return table


def _check_names(names: list[str] | None, n_columns: int, expected: list[str] | None, n_features: int) -> None:
    try:
        check_names(names, n_columns, expected, n_features)
    except ValueError as error:
        if names is None or expected is None:
            raise
        advice = "To match the columns by name, use model.predict(model.align(X)), where model is classifier.model_."
        raise ValueError(f"{error} {advice}") from None


def _headings(X: Any) -> list[Any] | None:
    if hasattr(type(X), "ndim") and X.ndim != 2:  # refused before anything is converted
        _check_shape(X, X.shape)
    return headings_of(X)


def _two_dimensional(X: Any, names: list[str] | None) -> Any:
    values = values_of(X, names)
    _check_shape(X, values.shape)
    return values


def _check_shape(X: Any, shape: tuple[int, ...]) -> None:
    if len(shape) == 2:
        return
    if not shape:
        raise ValueError(
            f"X must be an array, a list of rows, a data frame or a sparse matrix, not {type(X).__name__}."
        )
    if len(shape) > 2:
        advice = "give each sample one row"
    elif isinstance(X, list) and X and isinstance(X[0], dict):
        advice = "turn the dicts into a data frame, with a column for each feature and no other"
    elif is_sparse(X):
        advice = "pass one row as X.reshape(1, -1), or one feature as X.reshape(-1, 1)"
    else:
        advice = "pass one row as [row], or one feature as a column"
    raise ValueError(f"X must have rows and columns, but its shape is {tuple(shape)}. Reshape your data: {advice}.")


def canonical(X: Any) -> Data:
    if X.dtype.kind not in REAL:
        raise ValueError(f"X must hold real numbers, but its dtype is {X.dtype}.")
    edges, columns = X.indptr, X.indices
    sound = len(edges) == X.shape[0] + 1 and edges[0] == 0 and (edges[1:] >= edges[:-1]).all()
    sound = sound and edges[-1] <= min(len(columns), len(X.data))
    if not sound or (len(columns) and not 0 <= columns.min() <= columns.max() < X.shape[1]):
        raise ValueError("X is a sparse matrix whose indices lie outside its shape.")
    if X.dtype != np.float64 or not X.has_canonical_format or not X.data.flags.aligned:
        X = X.astype(np.float64, copy=True)
        X.sum_duplicates()
    return X


def _is_ready(X: np.ndarray) -> bool:
    return X.dtype == np.float64 and X.flags.c_contiguous and X.flags.aligned


def first_cell(X: Data, test: Callable[[np.ndarray], np.ndarray]) -> tuple[int, int] | None:
    """The row and column of the first stored value that passes a test of each value."""
    passes = test(X.data[: X.nnz] if is_sparse(X) else X)
    if not passes.any():
        return None
    at = int(passes.argmax())
    if is_sparse(X):
        return int(np.searchsorted(X.indptr, at, side="right")) - 1, int(X.indices[at])
    return divmod(at, X.shape[1])


def as_data(X: Any, names: list[str] | None = None, first_row: int = 0, *, allow_nan: bool = False) -> Data:
    """The kernels' form of a 2-D array or CSR matrix. Every kind of missing value becomes NaN."""
    if not isinstance(X, np.ndarray):
        X = canonical(X)
    elif not _is_ready(X):
        X = as_floats(X, names, first_row)
    cell = Matrix(X).first_nonfinite()
    if cell is not None and allow_nan:
        cell = first_cell(X, np.isinf)
    if cell is None:
        return X
    where = place(first_row + cell[0], cell[1], names)
    if np.isnan(X[cell]):
        raise ValueError(
            f"X holds NaN at {where}. This model needs every value. AutoRPEnsembleClassifier and "
            "RPEnsembleClassifier fill gaps, unless fitted with missing='refuse' or by rpe 0.3. For the others, put "
            "sklearn.impute.SimpleImputer in a Pipeline."
        )
    raise ValueError(f"X holds infinity at {where}. rpe needs finite values.")


def chunks(
    table: Table, expected: list[str] | None, *, allow_nan: bool = False, most_rows: int = CHUNK_ROWS
) -> Iterator[tuple[slice, Data]]:
    """The rows of a table as checked data, a bounded number at a time. They may share memory with it."""
    X, names = table.values, table.names or expected
    if X.shape[0] == 1:  # the commonest request to a service
        yield slice(1), as_data(X, names, allow_nan=allow_nan)
        return
    copied = isinstance(X, np.ndarray) and (allow_nan or not _is_ready(X))  # filling gaps copies too
    size = min(most_rows, CHUNK_ROWS, max(1, CHUNK_VALUES // X.shape[1]) if copied else CHUNK_ROWS)
    for first in range(0, X.shape[0], size):
        rows = slice(first, first + size)
        yield rows, as_data(X if X.shape[0] <= size else X[rows], names, first, allow_nan=allow_nan)


def dense(X: Data) -> np.ndarray:
    return X.toarray() if is_sparse(X) else X


def dense_columns(X: Data, columns: np.ndarray | None) -> np.ndarray:
    """C-ordered. None is every column."""
    if is_sparse(X):
        return (X if columns is None else X[:, columns]).toarray(order="C")
    return np.ascontiguousarray(X) if columns is None else X.take(columns, axis=1)


def nonzeros_by_column(X: Data) -> np.ndarray:
    if is_sparse(X):
        return np.bincount(X.indices[: X.nnz][X.data[: X.nnz] != 0], minlength=X.shape[1])
    return np.count_nonzero(X, axis=0)


def evenly_spaced(n: int, most: int) -> np.ndarray:
    """Up to `most` of the positions 0 to n - 1, from the first to the last."""
    return np.linspace(0, n - 1, min(n, most)).astype(np.int64)


def unit_scale(values: np.ndarray) -> float:
    """The power of two that brings `values` within 1 of zero. It rounds nothing, and keeps squares finite."""
    return 2.0 ** -max(int(np.frexp(max(values.max(initial=0), -values.min(initial=0)))[1]), -1000)
