"""Views that treat each column alone."""

from dataclasses import dataclass

import numpy as np

from rpe._models.explanation import widen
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


@dataclass(frozen=True, eq=False)
class Correlated(View):
    """The few columns that correlate with another, among many that do not. The stronger count for more."""

    name = "correlated"

    columns: np.ndarray  # rising
    weights: np.ndarray

    def width(self, n_kept: int) -> int:
        return len(self.columns)

    def cost(self, n_kept: int) -> float:
        return 20 * len(self.columns)

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows.take(self.columns, axis=1) * self.weights

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return widen(super().attribute(rows, baseline, slopes), self.columns, rows.shape[1])
