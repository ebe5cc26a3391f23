"""Turns a container of labels into its distinct values and a code for each row. Labels are checked as given."""

from typing import Any

import numpy as np

from rpe._inputs.cells import NUMBERS, is_missing, unboxed
from rpe._inputs.containers import as_array, columns_of, is_frame, is_list

#: Objects of these families go back into an array of NumPy's own dtype for them.
NATIVE = (np.timedelta64, np.datetime64, NUMBERS)


def as_labels(labels: Any, *, tuples_are_rows: bool = False) -> np.ndarray:
    """An array of any shape in which no missing label has been turned into text or lost its mask."""
    if is_list(labels):
        rows = (list, tuple, np.ndarray) if tuples_are_rows else (list, np.ndarray)
        if len(labels) and all(isinstance(each, rows) and getattr(each, "ndim", 1) for each in labels):
            return np.array([list(row) for row in labels], object)
        return np.fromiter(labels, object, len(labels))
    if is_frame(labels) and len(columns := list(columns_of(labels))) == 1:
        return as_labels(columns[0])[:, None]
    array = as_array(labels)
    return array.astype(object) if array.dtype.kind in "TV" else array  # variable-width text, and records


def factorize(labels: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of a 1-D container of hashable labels, and each row's int64 position among them.

    The values are sorted or, if they cannot be compared, in order of appearance. `name` is the argument's.
    """
    array = as_labels(labels)
    if array.ndim != 1:
        found = f"its shape is {array.shape}" if array.ndim else f"it is a {type(array.item()).__name__}"
        raise ValueError(f"{name} should be a 1d array with one label a row, but {found}.")
    if array.dtype == object:
        return _factorize_objects(array, name)
    if array.dtype.kind in "fcmM" and not (present := np.isfinite(array)).all():
        raise _missing(name, "NaT" if array.dtype.kind in "mM" else "NaN or infinity", int(present.argmin()))
    distinct, codes = np.unique(array, return_inverse=True)
    return distinct, codes.astype(np.int64)


def factorize_rows(labels: Any, name: str, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """`factorize`, for a vector or one column that must have a label for each row of X."""
    array = as_labels(labels)
    distinct, codes = factorize(array[:, 0] if array.shape[1:] == (1,) else array, name)
    if len(codes) != n_rows:
        raise ValueError(f"X has {n_rows} rows and {name} has {len(codes)}.")
    return distinct, codes


def _missing(name: str, shown: str, row: int) -> ValueError:
    return ValueError(f"Input {name} contains {shown} at row {row}. Every row needs a label.")


def _is_no_label(label: Any) -> bool:
    if isinstance(label, tuple):
        return any(map(_is_no_label, label))
    return is_missing(label) or (isinstance(label, float | np.floating) and bool(np.isinf(label)))


def _factorize_objects(labels: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    numbers: dict[Any, int] = {}
    codes = []
    for row, given in enumerate(labels):
        label = given if type(given) in (str, int, float) else unboxed(given)
        try:
            code = numbers.get(label)
        except TypeError:
            raise ValueError(f"{name} holds {label!r:.60} at row {row}, which cannot be a label.") from None
        if code is None:
            if _is_no_label(label):
                raise _missing(name, "NaN or infinity" if isinstance(label, float | np.floating) else repr(label), row)
            code = numbers[label] = len(numbers)
        codes.append(code)
    try:
        distinct = sorted(numbers)
    except (TypeError, ValueError):
        distinct = list(numbers)
    positions = np.argsort([numbers[label] for label in distinct]).astype(np.int64)
    return _narrowed(distinct), positions[codes]


def _narrowed(distinct: list[Any]) -> np.ndarray:
    """Numbers and NumPy's dates in their own dtype, unless it would merge two of them. Anything else as objects."""
    if any(all(isinstance(label, family) for label in distinct) for family in NATIVE):
        native = np.array(distinct)
        if len(np.unique(native)) == len(distinct):
            return native
    return np.fromiter(distinct, object, len(distinct))
