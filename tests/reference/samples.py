"""Small data sets."""

import numpy as np


def blobs(n=60, p=8, n_classes=2, seed=0, gap=1.5):
    """Classes that differ in mean and in spread. The seed changes the rows, not the classes."""
    y = np.arange(n) % n_classes
    centres = np.random.default_rng(p).standard_normal((n_classes, p))
    centres *= gap / np.sqrt((centres**2).sum(axis=1, keepdims=True))
    return np.random.default_rng(seed).standard_normal((n, p)) * (1 + y[:, None] % 3 / 4) + centres[y], y


def planted(n, p, useful=3, seed=0, gap=1.2):
    """Two classes that differ in the first few features."""
    X, y = np.random.default_rng(seed).standard_normal((n, p)), np.arange(n) % 2
    X[:, :useful] += gap * y[:, None]
    return X, y


def noisy_disc(n, seed):
    """A disc that covers half of the unit square, with a fifth of the labels flipped."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, 2))
    return X, (((X - 0.5) ** 2).sum(axis=1) < 1 / (2 * np.pi)) ^ (rng.random(n) < 0.2)


def replicated(n_subjects, size, p=30, seed=0, gap=1.0, noise=0.2):
    """Rows, classes and subjects. A subject's rows are near twins, and its class shifts their first three features."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(n_subjects), size)
    centres = planted(n_subjects, p, seed=seed + 1000, gap=gap)[0]
    return centres[subject] + noise * rng.standard_normal((len(subject), p)), subject % 2, subject


def bursts(n, seed, length=120, with_places=False):
    """Smooth noise with a short burst anywhere in it, slow in one class and fast in the other."""
    rng, y, time = np.random.default_rng(seed), np.arange(n) % 2, np.arange(length)
    places, phases = rng.integers(15, length - 15, n), rng.uniform(0, 2 * np.pi, (n, 1))
    burst = np.exp(-(((time - places[:, None]) / 8) ** 2)) * np.sin(time * np.where(y, 1.1, 0.6)[:, None] + phases)
    X = burst + rng.standard_normal((n, length)).cumsum(axis=1) / 20
    return (X, y, places) if with_places else (X, y)
