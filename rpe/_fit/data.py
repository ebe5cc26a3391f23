"""The training set, and the centring and scaling under which the kernels see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._core.common.summary import summarise
from rpe._tables.table import Data, unit_scale


class Columns(NamedTuple):
    """Per-column figures; `_core.common.summary.summarise` defines them."""

    centre: np.ndarray
    typical: np.ndarray
    reach: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray


class Scaling(NamedTuple):
    """The kernels see (x - centre) * scale."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def identity(cls, n_features: int) -> "Scaling":
        return cls(np.zeros(n_features), np.ones(n_features))


@dataclass(frozen=True)
class Training:
    X: Data
    y: np.ndarray  # class numbers, each present
    class_weights: np.ndarray  # the largest is 1

    @property
    def n_classes(self) -> int:
        return len(self.class_weights)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.y)

    @cached_property
    def columns(self) -> Columns:
        return Columns(*summarise(Matrix(self.X)))

    def scaling(self, standardize: bool) -> Scaling:
        """Without `standardize`, one power of two brings every value within 2 of zero and rounds none."""
        centre, _, reach, _, deviation = self.columns
        if standardize:
            return Scaling(centre, np.divide(1, deviation, out=np.zeros_like(centre), where=deviation > 1e-300))
        return Scaling(centre, np.full_like(centre, unit_scale(reach)))

    def needs_float64(self, scaling: Scaling) -> bool:
        """Whether the finest structure is too small, beside the coarsest, for float32 distances."""
        reach, typical = self.columns.reach * scaling.scale, self.columns.typical * scaling.scale
        reach, typical = reach[reach > 0], typical[typical > 0]
        if not len(reach):
            return False
        return bool(
            reach.max() > 1e9 * reach.min() or reach.max() > 1e4 * np.median(typical if len(typical) else reach)
        )

    def dominant_column(self) -> int | None:
        """A column whose spread drowns the others in any sum of them."""
        deviation = self.columns.deviation
        varying = deviation[deviation > 0]
        if not len(varying):
            return None
        # The second test finds a minority of columns in far smaller units.
        drowned = np.quantile(varying, [0.5, 0.1], method="lower") < varying.max() / np.array([1e4, 1e7])
        return int(deviation.argmax()) if drowned.any() else None
