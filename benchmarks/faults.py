"""What failed instruments and careless exports do to rows. Each fault takes tables or windows, and a generator."""

from collections.abc import Callable

import numpy as np

Fault = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _spread(X: np.ndarray) -> np.ndarray:
    """Of each row, or of each of its channels."""
    return np.nanstd(X, axis=-1, keepdims=True)


def _padded_like(X: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A short window ends in NaN, and keeps its length."""
    return np.where(np.isnan(X), np.nan, values)


def _spike(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One value rises by three times the range of its row or channel."""
    spiked = X.copy()
    for row in spiked.reshape(len(X), -1, X.shape[-1]):
        channel = row[rng.integers(len(row))]
        channel[rng.choice(np.flatnonzero(~np.isnan(channel)))] += 3 * (np.nanmax(channel) - np.nanmin(channel))
    return spiked


def _clip(X: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """The highest tenth of the values saturate."""
    return np.minimum(X, np.nanquantile(X, 0.9, axis=-1, keepdims=True))


def _dropout(X: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """The last third is zeros."""
    lengths = np.count_nonzero(~np.isnan(X), axis=-1, keepdims=True)
    return X * (np.arange(X.shape[-1]) < 2 * lengths / 3)


def _reorder(X: np.ndarray, reorder: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    moved = X.copy()
    for channel in moved.reshape(-1, X.shape[-1]):
        channel[~np.isnan(channel)] = reorder(channel[~np.isnan(channel)])
    return moved


def _in_one_channel(fault: Fault) -> Fault:
    def apply(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        chosen = rng.integers(X.shape[1], size=(len(X), 1, 1)) == np.arange(X.shape[1])[:, None]
        return np.where(chosen, fault(X, rng), X)

    return apply


def _swap(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    swapped = X.copy()
    for row in swapped:
        pair = rng.choice(len(row), 2, replace=False)
        row[pair] = row[pair[::-1]]
    return swapped


FAULTS: dict[str, Fault] = {
    "all zeros": lambda X, _: 0 * X,
    "times 1,000": lambda X, _: X * 1000,
    "divided by 1,000": lambda X, _: X / 1000,
    "divided by 10": lambda X, _: X / 10,
    "times 2": lambda X, _: X * 2,
    "stuck at the first value": lambda X, _: _padded_like(X, X[..., :1]),
    "last third zeros": _dropout,
    "top tenth clipped": _clip,
    "offset of one SD": lambda X, _: X + _spread(X),
    "noise of half an SD": lambda X, rng: X + _spread(X) / 2 * rng.normal(size=X.shape),
    "one spike": _spike,
    "columns shuffled": lambda X, rng: _reorder(X, rng.permutation),
    "columns moved by one": lambda X, _: _reorder(X, lambda values: np.roll(values, 1)),
}
CHANNEL_FAULTS: dict[str, Fault] = {
    "one channel dead": _in_one_channel(FAULTS["all zeros"]),
    "one channel stuck": _in_one_channel(FAULTS["stuck at the first value"]),
    "one channel divided by 10": _in_one_channel(FAULTS["divided by 10"]),
    "one channel inverted": _in_one_channel(lambda X, _: -X),
    "two channels swapped": _swap,
}
