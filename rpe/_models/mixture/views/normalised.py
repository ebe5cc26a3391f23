"""Views that bring each row to unit length."""

import numpy as np

from rpe._models.mixture.views.view import View


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt((rows * rows).sum(axis=1, keepdims=True))


def _over(rows: np.ndarray, lengths: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return np.divide(rows, np.where(lengths > 0, lengths, 1), out=out)


def _slopes_before_scaling(rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Slopes for u, given those for v = u / r, where r = |u|. With 0 for the baseline, these hold exactly:

    v - v0 = (2 (u - u0) - (v + v0) (r - r0)) / (r + r0),    r - r0 = (u + u0) (u - u0) / (r + r0).
    """
    length, baseline_length = _lengths(rows), _lengths(baseline)
    both = (length + baseline_length)[:, None]
    directions = (_over(rows, length) + _over(baseline, baseline_length))[:, None]
    along = (slopes * directions).sum(axis=2, keepdims=True)
    return _over(2 * slopes - along * _over((rows + baseline)[:, None], both), both)


def _signed_roots(rows: np.ndarray) -> np.ndarray:
    roots = np.abs(rows)
    np.sqrt(roots, out=roots)
    return roots if rows.min() >= 0 else np.copysign(roots, rows, out=roots)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.sum(axis=-1, keepdims=True) / rows.shape[-1]


class Root(View):
    """Signed square roots: for counts and intensities."""

    name = "root"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        roots = _signed_roots(rows)
        return _over(roots, _lengths(roots), out=roots)

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        roots, baseline_roots = _signed_roots(rows), _signed_roots(baseline)
        return _slopes_before_scaling(roots, baseline_roots, slopes) * (roots - baseline_roots)[:, None]


class Shape(View):
    """Centred on the row's own mean: for spectra, images and signals whose level and gain say little."""

    name = "shape"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        centred = _centred(rows)
        return _over(centred, _lengths(centred), out=centred)

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        slopes = _slopes_before_scaling(_centred(rows), _centred(baseline), slopes)
        return _centred(slopes) * (rows - baseline)[:, None]
