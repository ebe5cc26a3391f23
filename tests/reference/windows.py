"""Made-up windows, for the tests of several channels and unequal lengths."""

import numpy as np


def gestures(n, seed, lengths=(40, 40), n_classes=2):
    """A list of three channels in different units, with their classes. Only channel 1 tells: by a burst, anywhere."""
    rng, y, windows = np.random.default_rng(seed), np.arange(n) % n_classes, []
    for label in y:
        window = rng.normal(0, 0.3, (3, rng.integers(lengths[0], lengths[1] + 1)))
        start = rng.integers(window.shape[1] - 15)
        window[1, start : start + 16] += 2 * np.sin(np.arange(16) * (0.5 + 0.7 * label))
        windows.append(window * [[1e3], [1e-3], [1]] + [[0], [5], [-7]])
    return windows, y


def padded(windows):
    """As one array, whose short rows end in NaN."""
    X = np.full((len(windows), len(windows[0]), max(window.shape[1] for window in windows)), np.nan)
    for row, window in zip(X, windows):
        row[:, : window.shape[1]] = window
    return X
