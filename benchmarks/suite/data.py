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


def curved(n: int, p: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Four classes, each a mixture of ten clouds in ten hidden dimensions, which every column sees through noise."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    centres, loadings, cloud = fixed.standard_normal((40, 10)), fixed.standard_normal((10, p)), rng.integers(40, size=n)
    hidden = centres[cloud] + 0.8 * rng.standard_normal((n, 10))
    X = rng.standard_normal((n, p))
    for first in range(0, n, 1000):  # by pieces, so that making the data does not set the peak of memory
        X[first : first + 1000] += hidden[first : first + 1000] @ loadings
    return X, cloud % 4
