"""Each row centred, and at unit length."""

import numpy as np

from rpe._auto.views.unit_length import lengths_of, over, slopes_before_scaling
from rpe._auto.views.view import View


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.sum(axis=-1, keepdims=True) / rows.shape[-1]


class Shape(View):
    """Centred on the row's own mean: for spectra, images and signals whose level and gain say little."""

    saved_as = name = "shape"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        centred = _centred(rows)
        return over(centred, lengths_of(centred), out=centred)

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        slopes = slopes_before_scaling(_centred(rows), _centred(baseline), slopes)
        return _centred(slopes) * (rows - baseline)[:, None]
