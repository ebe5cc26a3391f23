"""What the views that bring each row to unit length share."""

import numpy as np


def lengths_of(rows: np.ndarray) -> np.ndarray:
    return np.sqrt((rows * rows).sum(axis=1, keepdims=True))


def over(rows: np.ndarray, lengths: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return np.divide(rows, np.where(lengths > 0, lengths, 1), out=out)


def slopes_before_scaling(rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Slopes for u, given those for v = u / r, where r = |u|. With 0 for the baseline, these hold exactly:

    v - v0 = (2 (u - u0) - (v + v0) (r - r0)) / (r + r0),    r - r0 = (u + u0) (u - u0) / (r + r0).
    """
    length, baseline_length = lengths_of(rows), lengths_of(baseline)
    both = (length + baseline_length)[:, None]
    directions = (over(rows, length) + over(baseline, baseline_length))[:, None]
    along = (slopes * directions).sum(axis=2, keepdims=True)
    return over(2 * slopes - along * over((rows + baseline)[:, None], both), both)
