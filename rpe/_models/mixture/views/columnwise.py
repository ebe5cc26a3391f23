"""Views that treat each column alone."""

from dataclasses import dataclass

import numpy as np

from rpe._models.mixture.views.view import View


class Raw(View):
    """The columns in their own units."""

    name = "raw"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows


class Standardised(Raw):
    name = "standardised"
    standardised = True


@dataclass(frozen=True, eq=False)
class Clipped(View):
    """Held within each column's usual range."""

    name = "clipped"
    standardised = True

    lower: np.ndarray
    upper: np.ndarray

    def transform(self, rows: np.ndarray) -> np.ndarray:
        clipped = np.maximum(rows, self.lower)
        return np.minimum(clipped, self.upper, out=clipped)


@dataclass(frozen=True, eq=False)
class Presence(View):
    """Held within the size of a small non-zero value: in a fingerprint, whether a fragment occurs at all."""

    name = "presence"

    level: float

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows.clip(-self.level, self.level)
