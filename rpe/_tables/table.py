"""Turns what callers pass as X into what the kernels read, or says what is wrong with it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rpe._core.common.matrix import Matrix

#: A C-ordered float64 array or a canonical float64 CSR matrix. SciPy is not imported to name the type.
Data = Any

BATCH_ROWS = 2**15
BATCH_VALUES = 2**22


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def some(values: Any, most: int = 8) -> str:
    """A short list for a message."""
    values = list(values)
    return ", ".join(map(repr, values[:most])) + (f" and {len(values) - most} more" if len(values) > most else "")


def column_names(X: Any) -> list[str] | None:
    """A data frame's names as text, numbers such as wavelengths too. 0, 1, 2 and so on are no names."""
    names = list(getattr(X, "columns", ()))
    return None if names == list(range(len(names))) else list(map(str, names))


def check_columns(X: Any, expected: list[str] | None) -> None:
    """A data frame with named columns must have the names of the fit, in the same order."""
    if expected is None or (names := column_names(X)) is None or names == expected:
        return
    have, want = set(names), set(expected)
    problems = {
        "Not seen in fit": [name for name in names if name not in want],
        "Missing": [name for name in expected if name not in have],
    }
    if have == want:
        problems["Out of order"] = [name for name, right in zip(names, expected) if name != right]
        problems["Repeated"] = names[len(expected) :]
    details = " ".join(f"{problem}: {some(found)}." for problem, found in problems.items() if found)
    raise ValueError(f"The feature names should match those that were passed during fit. {details}")


def as_table(X: Any, n_features: int) -> Any:
    """A 2-D array or CSR matrix of the right width, copied only if it was neither."""
    if type(X) is not np.ndarray:
        X = X.tocsr() if is_sparse(X) else np.asarray(unmasked(X))
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}. Pass one row as [row].")
    if X.shape[1] != n_features:
        raise ValueError(f"X has {X.shape[1]} features, but the model is expecting {n_features} features as input.")
    if X.dtype.kind not in "biufO":
        raise ValueError(f"X must hold real numbers, but its dtype is {X.dtype}.")
    return X


def unmasked(X: Any) -> Any:
    """A masked value is a missing one, not the number that lies under the mask."""
    return X.astype(float).filled(np.nan) if hasattr(type(X), "filled") else X


def _canonical(X: Any) -> Data:
    edges, columns = X.indptr, X.indices
    sound = len(edges) == X.shape[0] + 1 and edges[0] == 0 and (np.diff(edges) >= 0).all()
    sound = sound and edges[-1] <= min(len(columns), len(X.data))
    if not sound or (len(columns) and not 0 <= columns.min() <= columns.max() < X.shape[1]):
        raise ValueError("X is a sparse matrix whose indices lie outside its shape.")
    if X.dtype != np.float64 or not X.has_canonical_format or not X.data.flags.aligned:
        X = X.astype(np.float64, copy=True)
        X.sum_duplicates()
    return X


def as_data(X: Any, names: Any = None, first_row: int = 0) -> Data:
    """The kernels' form of a 2-D array or CSR matrix, which must be finite."""

    def where(row: int, column: int) -> str:
        return f"row {first_row + row}, column {column}" + (f" ({names[column]!r})" if names is not None else "")

    if not isinstance(X, np.ndarray):
        X = _canonical(X)
    elif not _is_ready(X):
        try:
            X = np.array(X, np.float64, order="C")
        except (TypeError, ValueError, OverflowError) as error:
            cell, value = next(each for each in np.ndenumerate(X) if not _is_number(each[1]))
            raise ValueError(f"X must hold real numbers, but has {value!r:.40} at {where(*cell)}.") from error
    if (place := Matrix(X).first_nonfinite()) is not None:
        if np.isnan(X[place]):
            raise ValueError(
                f"X holds NaN at {where(*place)}. rpe needs every value: fill the missing ones with "
                "sklearn.impute.SimpleImputer in a Pipeline (see docs/inputs.md)."
            )
        raise ValueError(f"X holds infinity at {where(*place)}. rpe needs finite values.")
    return X


def _is_number(value: Any) -> bool:
    try:
        float(np.nan if value is None else value)
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def _is_ready(X: np.ndarray) -> bool:
    return X.dtype == np.float64 and X.flags.c_contiguous and X.flags.aligned


def batches(X: Any, names: Any) -> Iterator[tuple[slice, Data]]:
    """The rows of a table as checked data, a bounded number at a time."""
    copied = isinstance(X, np.ndarray) and not _is_ready(X)
    size = min(BATCH_ROWS, max(1, BATCH_VALUES // X.shape[1])) if copied else BATCH_ROWS
    for first in range(0, X.shape[0], size):
        rows = slice(first, first + size)
        yield rows, as_data(X if X.shape[0] <= size else X[rows], names, first)


def unit_scale(values: np.ndarray) -> float:
    """The power of two that brings `values` within 1 of zero. It rounds nothing, and keeps squares finite."""
    return 2.0 ** -max(int(np.frexp(max(values.max(initial=0), -values.min(initial=0)))[1]), -1000)
