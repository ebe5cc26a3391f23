"""Data and timing that the suite and the scripts share."""

import timeit
from collections.abc import Callable

import numpy as np


def sample(n: int, p: int, n_classes: int = 2, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Normal noise, in which each class is shifted along its own five features."""
    X, y = np.random.default_rng(seed).standard_normal((n, p)), np.arange(n) % n_classes
    X[np.arange(n)[:, None], (5 * y[:, None] + np.arange(5)) % p] += 0.4
    return X, y


def seconds(function: Callable[..., object], *arguments: object, calls: int = 1, repeats: int = 3) -> float:
    """The best of several timings of one call."""
    return min(timeit.repeat(lambda: function(*arguments), number=calls, repeat=repeats)) / calls


def signals(n: int, length: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Random walks with a short wave anywhere in them, slow in one class and fast in the other."""
    rng, y, time = np.random.default_rng(seed), np.arange(n) % 2, np.arange(length)
    envelope = np.exp(-(((time - rng.integers(length, size=(n, 1))) / (length / 20)) ** 2))
    return rng.standard_normal((n, length)).cumsum(axis=1) + 2 * envelope * np.sin(time * (0.6 + 0.5 * y[:, None])), y
