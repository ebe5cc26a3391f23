"""Judges how far a little noise would move a view of some spectra.

Spectra are often smoothed by their instrument. A member can then lean on detail so faint that the slightest noise in a
new row drowns it, and its held-out scores do not show that, since the held-out rows are as smooth as the rest.
"""

import numpy as np

from rpe._auto.views.view import View
from rpe._scoring.scaling import Scaling

#: The deviation of the white noise that a model should bear, as a fraction of a row's spread. A model that is fitted
#: for it bears about twice as much. More would cost accuracy on clean rows.
NOISE = 0.0025
#: It is at most this fraction of the deviation among the rows, which can differ by little only on a quiet instrument.
MOST_OF_VARIATION = 0.2
#: The noise is faint at a stride where it adds less than this share to the variance of the second differences.
FAINT = 0.05


def noise_deviation(rows: np.ndarray) -> float:
    return float(min(NOISE * rows.std(axis=1).mean(), MOST_OF_VARIATION * np.sqrt(rows.var(axis=0).mean())))


def _drowns(rows: np.ndarray, stride: int, share: float) -> bool:
    """Whether the noise adds over `share` to the second differences' variance. It adds 1 + 4 + 1 times its own."""
    return bool(6 * noise_deviation(rows) ** 2 > share * np.diff(rows[:, ::stride], 2).var(axis=0).mean())


def are_smooth(rows: np.ndarray) -> bool:
    """Whether the noise would outweigh all that the rows' second differences vary by."""
    return rows.shape[1] > 2 and _drowns(rows, 1, 1.0)


def steady_stride(rows: np.ndarray) -> int:
    """The least at which the noise is faint. It doubles."""
    stride = 1
    while 4 * stride < rows.shape[1] and _drowns(rows, stride, FAINT):
        stride *= 2
    return stride


def noise_share(view: View, rows: np.ndarray) -> float:
    """The variance that the noise adds to the view, over that among the rows, both as a kernel scales them."""
    seen = view.transform(rows)
    scaling = Scaling.of(seen, view.standardised)
    noise = noise_deviation(rows) * np.random.default_rng(0).standard_normal(rows.shape)
    added = (view.transform(rows + noise) - seen) * scaling.scale
    return float(np.square(added).sum() / (np.square(scaling.apply(seen)).sum() + 1e-100))
