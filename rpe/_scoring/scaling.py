"""The centring and scaling under which kernels and members see a row."""

from typing import NamedTuple, Self

import numpy as np

from rpe._core.common.moments import moments
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data, unit_scale
from rpe._scoring.moments import weighted_moments

#: Values are held within this many units of zero, so that their squares are finite.
FARTHEST = 1e100


class Scaling(NamedTuple):
    """(x - centre) * scale"""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def identity(cls, n_features: int) -> Self:
        return cls(np.zeros(n_features), np.ones(n_features))

    @classmethod
    def of(cls, rows: Data, standardise: bool, weights: np.ndarray | None = None) -> Self:
        """About the mean, in units of each column's standard deviation or else of the largest one.

        Saved kernels rebuild this at load, so it is part of the file format.
        """
        if weights is None and not is_sparse(rows):
            mean, deviation, _ = moments(rows)
        else:
            _, mean, deviation, *_ = weighted_moments(rows, np.arange(rows.shape[0]), weights)
        if not standardise:
            return cls(mean.copy(), np.full_like(mean, unit_scale(deviation)))
        varies = deviation > np.maximum(1e-14 * np.abs(mean), 1e-300)
        return cls(mean.copy(), np.divide(1, deviation, out=np.zeros_like(mean), where=varies))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.clip(scaled := np.multiply(rows - self.centre, self.scale), -FARTHEST, FARTHEST, out=scaled)
