"""Small studies for the tests of `rpe.evaluate`."""

import numpy as np

import rpe


def shifted(n_rows=40, n_classes=2, distance=1.5, n_features=5, seed=0):
    """Classes take turns, and column k is higher in class k."""
    X, y = np.random.default_rng(seed).standard_normal((n_rows, n_features)), np.arange(n_rows) % n_classes
    X[np.arange(n_rows), y] += distance
    return X, y


def quick(estimator, X, y, **options):
    return rpe.evaluate(estimator, X, y, **{"cv": 2, "n_repeats": 1, "random_state": 0, **options})
