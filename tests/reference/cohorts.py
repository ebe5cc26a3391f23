"""Studies of the same two classes, each measured with its own level and gain."""

import numpy as np


def cohort(seed, sizes=(20, 20), n_columns=30, signal=1.5, shift=3.0):
    """Class k is higher by `signal` in four columns of its own. `shift=0` is the instrument that distorts nothing."""
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(y), n_columns)) + signal * (np.arange(n_columns) // 4 == y[:, None])
    return X * np.exp(shift * rng.normal() / 3) + shift * rng.normal(size=n_columns), y


def cohorts(n_batches=3, first_seed=0, **design):
    """X, y and batches."""
    X, y = zip(*(cohort(first_seed + each, **design) for each in range(n_batches)))
    return np.concatenate(X), np.concatenate(y), np.repeat(np.arange(n_batches), [len(each) for each in y])
