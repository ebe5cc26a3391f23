"""What one cell holds: a number, a missing value, or neither. And how a message points to it."""

from typing import Any

import numpy as np

#: NumPy's kinds of real number.
REAL = "biuf"
NUMBERS = (float, int, np.floating, np.integer, np.bool_)
#: NumPy casts these to float without complaint, though they are not real numbers.
NOT_REAL = (np.datetime64, np.timedelta64, np.complexfloating)


class NotANumberError(ValueError, TypeError):
    """A bad value, which scikit-learn's interface also wants to catch as a TypeError."""


def some(values: Any, most: int = 8) -> str:
    """A short list for a message."""
    values = list(values)
    return ", ".join(map(repr, values[:most])) + (f" and {len(values) - most} more" if len(values) > most else "")


def place(row: int, column: int, names: list[str] | None) -> str:
    return f"row {row}, column {column}" + ("" if names is None else f" ({names[column]!r})")


def is_missing(value: Any) -> bool:
    """None, what differs from itself (NaN, NaT), or what swallows a comparison (pandas' NA, NumPy's masked)."""
    same = value == value
    if isinstance(same, bool | np.bool_):
        return value is None or not same
    return same is value


def unboxed(value: Any) -> Any:
    """The value in an Arrow scalar, or in an array without dimensions."""
    if hasattr(value, "as_py"):
        return value.as_py()
    if getattr(value, "shape", None) == () and not isinstance(value, np.generic):
        return None if is_missing(value) else np.asarray(value)[()]
    return value


def _as_float(value: Any) -> float:
    if type(value) is float:
        return value
    value = unboxed(value)
    if is_missing(value):
        return np.nan
    if isinstance(value, NOT_REAL):
        raise ValueError("not a real number")
    return float(value)


def _not_a_number(value: Any, where: str, error: Exception | None = None) -> NotANumberError:
    shown = value.item() if isinstance(value, np.character) else value
    message = f"X must hold real numbers, but has {shown!r:.60} at {where}."
    if isinstance(value, complex | np.complexfloating):
        return NotANumberError(f"{message} Complex data not supported.")
    return NotANumberError(f"{message} ({error})" if isinstance(error, TypeError) else message)


def _casts_faithfully(cells: np.ndarray) -> bool:
    if cells.dtype != object:
        return cells.dtype.kind in REAL
    return all(issubclass(kind, NUMBERS) and not issubclass(kind, NOT_REAL) for kind in set(map(type, cells.flat)))


def as_floats(cells: np.ndarray, names: list[str] | None, first_row: int = 0, first_column: int = 0) -> np.ndarray:
    """A C-ordered float64 copy of a block of X, with NaN for each missing value."""
    if _casts_faithfully(cells):
        try:
            return np.array(cells, np.float64, order="C")
        except OverflowError:
            pass  # an integer beyond float64, whose place the loop finds
    floats = np.empty(cells.shape)
    for (row, column), value in np.ndenumerate(cells):
        try:
            floats[row, column] = _as_float(value)
        except (TypeError, ValueError, OverflowError) as error:
            raise _not_a_number(value, place(first_row + row, first_column + column, names), error) from None
    # Among other objects, text may spell a number. An array that holds nothing but text is a mistake.
    if cells.dtype != object and cells.size:
        raise _not_a_number(cells[0, 0], place(first_row, first_column, names))
    return floats
