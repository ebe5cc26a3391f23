"""The columns as they are."""

import numpy as np

from rpe._auto.views.view import View


class Raw(View):
    """The columns in their own units."""

    saved_as = name = "raw"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows
