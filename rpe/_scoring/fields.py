"""Checked reading of a model's state."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from rpe._scoring.record import ALIGNMENT, aligned_empty

State = dict[str, Any]

#: A bound on parameters, below which sums of their products stay finite.
BIG = 1e100
#: The dtypes that float64 values may be saved in.
NARROW = "u1 i2 f4 f8"


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only, aligned, C-ordered array in this process's own memory."""
    if type(array) is not np.ndarray or array.ctypes.data % ALIGNMENT or not array.flags.c_contiguous:
        copy = aligned_empty(array.shape, array.dtype)
        copy[...] = array
        array = copy
    array = array.view()
    array.flags.writeable = False
    return array


def narrowest(values: np.ndarray) -> np.ndarray:
    """A copy in the first dtype that holds every value exactly."""
    with np.errstate(all="ignore"):
        for dtype in (np.uint8, np.int16, np.float32):
            first_fits = np.array_equal(values[:1].astype(dtype), values[:1])
            if first_fits and np.array_equal(narrow := values.astype(dtype), values):
                return narrow
    return values.copy()


def without_none(state: State) -> State:
    return {name: value for name, value in state.items() if value is not None}


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(f"Invalid model: {problem}.")


class Fields:
    """Hands out each field of a state once it is checked. `close` refuses any that was never asked for."""

    def __init__(self, state: Any) -> None:
        require(isinstance(state, dict), f"found {type(state).__name__} in place of named fields")
        self._state = state
        self._read: set[str] = set()
        self._children: list[Fields] = []

    @property
    def state(self) -> State:
        return self._state

    def __contains__(self, name: str) -> bool:
        return name in self._state

    def raw(self, name: str, kind: type | tuple[type, ...]) -> Any:
        require(name in self._state, f"{name!r} is missing")
        value = self._state[name]
        self._read.add(name)
        require(isinstance(value, kind), f"{name!r} is of type {type(value).__name__}")
        return value

    def choice(self, name: str, options: Collection[str]) -> str:
        value = self.raw(name, str)
        require(value in options, f"{name!r} is {value[:40]!r}, not one of {', '.join(options)}")
        return value

    def integer(self, name: str, low: int, high: int = 2**62) -> int:
        value = self.raw(name, int)
        require(type(value) is int and low <= value <= high, f"{name!r} is not an integer from {low} to {high}")
        return value

    def number(self, name: str, low: float, high: float) -> float:
        value = self.raw(name, float)
        require(low <= value <= high, f"{name!r} is not a number from {low} to {high}")
        return value

    def array(
        self,
        name: str,
        dtypes: str,
        shape: tuple[int | None, ...],
        low: float = -np.inf,
        high: float = np.inf,
    ) -> np.ndarray:
        """A finite, non-empty array of one of the `dtypes`, such as "f4 f8". None in `shape` is any length."""
        array = self.raw(name, np.ndarray)
        require(array.dtype in [np.dtype(code) for code in dtypes.split()], f"{name!r} has dtype {array.dtype}")
        fits = array.ndim == len(shape) and all(want in (None, have) for want, have in zip(shape, array.shape))
        require(fits and array.size, f"{name!r} has shape {array.shape} where {shape} is needed")
        array = frozen(array)
        least, most = array.min().item(), array.max().item()
        require(math.isfinite(least) and math.isfinite(most), f"{name!r} holds NaN or infinity")
        require(low <= least and most <= high, f"{name!r} holds a value outside {low} to {high}")
        return array

    def floats(self, name: str, shape: tuple[int, ...], low: float, high: float) -> np.ndarray:
        """float64, from whichever NARROW dtype it was saved in."""
        return frozen(self.array(name, NARROW, shape, low, high).astype(np.float64))

    def starts(self, name: str, n_runs: int | None, total: int, shortest: int = 1) -> np.ndarray:
        """The edges of consecutive runs that cover 0 to `total`."""
        edges = self.array(name, "i8", (None if n_runs is None else n_runs + 1,), 0, total)
        covers = edges[0] == 0 and edges[-1] == total and (np.diff(edges) >= shortest).all()
        require(covers, f"{name!r} does not rise from 0 to {total}")
        return edges

    def estimators(self, name: str, count: int | None = None) -> list[Any]:
        """scikit-learn classifiers, which only a pickle can hold."""
        found = self.raw(name, list)
        sound = found and count in (None, len(found)) and all(hasattr(each, "predict") for each in found)
        require(sound, f"{name!r} is not one classifier for each member")
        return found

    def child(self, name: str) -> "Fields":
        self._children.append(Fields(self.raw(name, dict)))
        return self._children[-1]

    def children(self, name: str) -> list["Fields"]:
        found = [Fields(state) for state in self.raw(name, list)]
        self._children += found
        return found

    def close(self) -> None:
        unknown = self._state.keys() - self._read
        require(not unknown, f"unknown fields {sorted(unknown)[:5]}")
        for child in self._children:
            child.close()
