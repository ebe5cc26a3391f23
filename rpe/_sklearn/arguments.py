"""Checks of estimator arguments, with one wording for every error."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

LARGEST_COUNT = 2**31 - 1


def refuse(name: str, value: Any, wanted: str) -> NoReturn:
    raise ValueError(f"{name} must be {wanted}; got {value!r}.")


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def is_word(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word


def is_sklearn_classifier(value: Any) -> bool:
    return not isinstance(value, type) and hasattr(value, "__sklearn_tags__") and is_classifier(value)


def integer(name: str, value: Any, low: int = 1) -> int:
    if not is_integer(value) or not low <= value <= LARGEST_COUNT:
        refuse(name, value, f"an integer from {low} to {LARGEST_COUNT:,}")
    return int(value)


def fraction(name: str, value: Any, whole: bool) -> float:
    """Above 0, and below 1 or, if `whole`, up to it."""
    if not is_number(value) or not (0 < value < 1 or (whole and value == 1)):
        refuse(name, value, f"a number above 0 and {'at most' if whole else 'below'} 1")
    return float(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        refuse(name, value, "one of " + ", ".join(map(repr, options)))
    return str(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        refuse(name, value, "True or False")
    return bool(value)


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not is_integer(n_jobs) or n_jobs == 0):
        refuse("n_jobs", n_jobs, "None or an integer other than 0")


def seed(random_state: Any) -> int:
    """A 63-bit key from None, an integer, a RandomState or a Generator."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63 - 1))
    return int(check_random_state(random_state).randint(2**63 - 1, dtype=np.int64))
