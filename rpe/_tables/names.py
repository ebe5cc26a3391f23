"""Column names: the text that a model keeps of them, and when two lists of them are the same."""

import re
from collections import Counter
from typing import Any

from rpe._tables.cells import NUMBERS, some

#: How Python prints a whole float. No other text is read as a number: '007' is not '7', nor '1.10' '1.1'.
WHOLE_FLOAT = re.compile(r"-?(0|[1-9][0-9]*)\.0")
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
    return name[:-2] if name.endswith(".0") and WHOLE_FLOAT.fullmatch(name) else name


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
    have, want = list(map(_spelling, names)), list(map(_spelling, expected))
    if len(set(want)) < len(set(expected)):  # the fit told '1' from '1.0', so spelling counts
        have, want = names, expected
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
