"""Views that treat each column alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rpe._models.mixture.views.view import View

#: The share of training rows beyond each bound of the clipped view.
TAIL = 0.02


class Raw(View):
    """The columns in their own units."""

    name = "raw"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows


class Standardised(Raw):
    name = "standardised"
    standardised = True


class EveryColumn(Standardised):
    name = "all"
    reads_every_column = True


@dataclass(frozen=True, eq=False)
class Clipped(View):
    """Held within each column's usual range."""

    name = "clipped"
    standardised = True

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, seed: int) -> Self:
        columns, beyond = np.array(rows.T, order="C"), round(TAIL * (len(rows) - 1))
        columns.sort(axis=1)
        bounds = columns[:, [beyond, -1 - beyond]]
        # A column that is nearly always one value says all it has to say in its exceptions.
        single = bounds[:, 0] == bounds[:, 1]
        bounds[single] = columns[:, [0, -1]][single]
        return cls(lower=bounds[:, 0].copy(), upper=bounds[:, 1].copy())

    def transform(self, rows: np.ndarray) -> np.ndarray:
        clipped = np.maximum(rows, self.lower)
        return np.minimum(clipped, self.upper, out=clipped)


@dataclass(frozen=True, eq=False)
class Presence(View):
    """Held within the size of a small non-zero value: in a fingerprint, whether a fragment occurs at all."""

    name = "presence"

    level: float

    @classmethod
    def fit(cls, rows: np.ndarray, seed: int) -> Self:
        sizes = np.abs(rows[rows != 0])
        return cls(float(np.quantile(sizes, 0.25, method="lower")) if len(sizes) else 1.0)

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows.clip(-self.level, self.level)
