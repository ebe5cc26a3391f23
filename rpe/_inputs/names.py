"""Column names: the text that a model keeps of them, and when two lists of them are the same."""

import re
from collections import Counter
from typing import Any

import numpy as np

from rpe._inputs.cells import NUMBERS, some

#: How a number prints. No other text is read as one: '007' is not '7', nor is the well '1E3' 1000.
NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+][0-9]{2})?")
#: Fractions this close, relative to their size, are one name. It is two steps of float32. More would let through the
#: wavelengths of another calibration.
TOLERANCE = 2.0**-22
#: How a blank name prints, by the container that holds it.
BLANKS = frozenset({"nan", "None", "<NA>"})


def feature_names(headings: list[Any] | None) -> list[str] | None:
    """Headings as text, numbers such as wavelengths too. 0, 1, 2 and so on are positions, not names."""
    if not headings or (isinstance(headings[0], NUMBERS) and _are_positions(headings)):
        return None
    return list(map(str, headings))


def _are_positions(headings: list[Any]) -> bool:
    try:
        return headings == list(range(len(headings)))
    except TypeError:  # pandas' NA is neither equal nor unequal to a number
        return False


def _spelling(name: str) -> str:
    """One spelling for the names that containers turn into one another."""
    if name in BLANKS:
        return ""
    is_padded = name.endswith("0") and "." in name and "e" not in name and NUMBER.fullmatch(name)
    return name.rstrip("0").removesuffix(".") if is_padded else name


def _as_numbers(names: list[str]) -> np.ndarray:
    """NaN for a name that is no number."""
    return np.array([float(name) if len(name) < 100 and NUMBER.fullmatch(name) else np.nan for name in names])


def _without_rounding(names: list[str], expected: list[str]) -> list[str]:
    """`names`, with the nearest of `expected` in place of each number that differs from it only by rounding.

    Two whole numbers are never the same, since they may be long ids.
    """
    given, known = _as_numbers(names), _as_numbers(expected)
    order = np.argsort(known)[: np.count_nonzero(~np.isnan(known))]
    if not len(order):
        return names
    nearest = order[np.searchsorted((known[order[1:]] + known[order[:-1]]) / 2, given)]
    is_close = np.abs(given - known[nearest]) <= TOLERANCE * np.abs(given)
    is_same = is_close & ((given != np.rint(given)) | (known[nearest] != np.rint(known[nearest])))
    exact = set(expected)
    return [expected[j] if same and name not in exact else name for name, j, same in zip(names, nearest, is_same)]


def comparable_names(names: list[str], expected: list[str]) -> tuple[list[str], list[str]]:
    """Both lists, spelled so that two names are equal exactly if they stand for the same column."""
    have, want = list(map(_spelling, names)), list(map(_spelling, expected))
    if len(set(want)) < len(set(expected)):  # the fit told '1.1' from '1.10', so spelling counts
        return names, expected
    return have if have == want else _without_rounding(have, want), want


def _positions(n_columns: int) -> list[str]:
    return list(map(str, range(n_columns)))


def _are_numbered(names: list[str]) -> bool:
    """Whether these are 0, 1, 2 and so on, in any order."""
    return _spelling(names[0]).isdecimal() and set(map(_spelling, names)) == set(_positions(len(names)))


def check_names(names: list[str] | None, n_columns: int, expected: list[str] | None, n_expected: int) -> None:
    """Named columns must have the expected names, in order. None stands for 0, 1, 2 and so on.

    Where only one side has names, columns are taken by position, unless those names are positions in another order.
    """
    if names is not None and expected is not None:
        _compare(names, expected)
    elif (named := names or expected) and n_columns == n_expected and _are_numbered(named):
        _compare(names or _positions(n_columns), expected or _positions(n_columns))


def _compare(names: list[str], expected: list[str]) -> None:
    have, want = comparable_names(names, expected)
    if have == want:
        return
    extra, lacking, known = Counter(have) - Counter(want), Counter(want) - Counter(have), set(want)
    problems = {
        "Not seen in fit": [name for name, key in zip(names, have) if key not in known],
        "Missing": list(dict.fromkeys(name for name, key in zip(expected, want) if key in lacking)),
        "Repeated": list(dict.fromkeys(name for name, key in zip(names, have) if key in extra and key in known)),
    }
    if not extra and not lacking:
        problems["Out of order"] = [name for name, key, right in zip(names, have, want) if key != right]
    details = " ".join(f"{problem}: {some(found)}." for problem, found in problems.items() if found)
    raise ValueError(f"The feature names should match those that were passed during fit. {details}")
