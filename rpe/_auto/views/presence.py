"""The columns as present or absent."""

import numpy as np

from rpe._auto.views.view import View
from rpe._scoring.fields import Fields, State


class Presence(View):
    """Held within the size of a small non-zero value: in a fingerprint, whether a fragment occurs at all."""

    saved_as = name = "presence"

    level: float

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows.clip(-self.level, self.level)

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        return {"level": fields.number("level", 0, 1)}


def fit_presence(rows: np.ndarray, seed: int) -> Presence:
    sizes = np.abs(rows[rows != 0])
    return Presence(float(np.quantile(sizes, 0.25, method="lower")) if len(sizes) else 1.0)


def are_graded(rows: np.ndarray) -> bool:
    """Whether the values that are not zero vary in size. In a fingerprint, or a short text, most are 1."""
    sizes = np.abs(rows[rows != 0])
    return bool(len(sizes) and np.less(*np.quantile(sizes, [0.25, 0.5], method="lower")))
