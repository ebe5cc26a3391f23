"""The square roots of the columns, at unit length."""

import numpy as np

from rpe._auto.views.unit_length import slopes_before_scaling
from rpe._auto.views.view import View
from rpe._core.mixture.rowwise import unit_roots


def _signed_roots(rows: np.ndarray) -> np.ndarray:
    roots = np.abs(rows)
    np.sqrt(roots, out=roots)
    return roots if rows.min() >= 0 else np.copysign(roots, rows, out=roots)


class Root(View):
    """Signed square roots: for counts and intensities."""

    saved_as = name = "root"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return unit_roots(np.ascontiguousarray(rows))

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        roots, baseline_roots = _signed_roots(rows), _signed_roots(baseline)
        return slopes_before_scaling(roots, baseline_roots, slopes) * (roots - baseline_roots)[:, None]
