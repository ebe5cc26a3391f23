"""The members' projections. Each sees (x - centre) * scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._core.common.projection import Projector
from rpe._models.record import PanelRecord
from rpe._tables.table import Data

#: Fetching one feature from a row, in multiply-adds of the same duration.
FETCH_COST = 20


@dataclass(frozen=True, eq=False)
class Projections(PanelRecord):
    centre: np.ndarray
    scale: np.ndarray

    @property
    def array(self) -> np.ndarray:
        """[panel, dimension, ..., lane]"""
        raise NotImplementedError

    @property
    def cost(self) -> int:
        """Multiply-adds a row."""
        raise NotImplementedError

    @property
    def n_panels(self) -> int:
        return self.array.shape[0]

    @property
    def d(self) -> int:
        return self.array.shape[1]

    @cached_property
    def projector(self) -> Projector:
        return Projector(self.array, self.centre, self.scale)

    def project(self, X: Data, panel: int) -> np.ndarray:
        """The rows as one panel's members see them: [lane, row, dimension]."""
        return self.projector.project(Matrix(X), panel, 1)[0].transpose(2, 1, 0)


@dataclass(frozen=True, eq=False)
class DenseProjections(Projections):
    """Haar or Gaussian. The centre and scale have one entry a feature."""

    matrices: np.ndarray  # [panel, dimension, feature, lane]

    @property
    def array(self) -> np.ndarray:
        return self.matrices

    @property
    def cost(self) -> int:
        return self.matrices.size

    def by_panel(self) -> tuple[str, ...]:
        return ("matrices",)


@dataclass(frozen=True, eq=False)
class AxisProjections(Projections):
    """The centre and scale have the shape of `features`, so the model does not grow with the columns."""

    features: np.ndarray  # [panel, dimension, lane]

    @property
    def array(self) -> np.ndarray:
        return self.features

    @property
    def cost(self) -> int:
        return FETCH_COST * self.features.size

    def by_panel(self) -> tuple[str, ...]:
        return ("features", "centre", "scale")
