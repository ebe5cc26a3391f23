"""The members' projections. Each sees (x - centre) * scale."""

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._core.common.matrix import Matrix
from rpe._core.common.projection import Projector
from rpe._inputs.table import Data
from rpe._scoring.record import PackRecord, cached_property

#: Fetching one feature from a row, in multiply-adds of the same duration.
FETCH_COST = 20


class Projections(PackRecord):
    centre: np.ndarray
    scale: np.ndarray

    @property
    def array(self) -> np.ndarray:
        """[pack, dimension, ..., lane]"""
        raise NotImplementedError

    @property
    def cost(self) -> int:
        """Multiply-adds a row."""
        raise NotImplementedError

    def columns(self, n_features: int) -> np.ndarray:
        """The features that any member sees, in order."""
        raise NotImplementedError

    def carry_back(self, slopes: np.ndarray, n_features: int) -> np.ndarray:
        """slopes[row, output, pack, dimension, lane] as [row, output, feature], summed over the members."""
        raise NotImplementedError

    @property
    def n_packs(self) -> int:
        return self.array.shape[0]

    @property
    def d(self) -> int:
        return self.array.shape[1]

    @cached_property
    def projector(self) -> Projector:
        return Projector(self.array, self.centre, self.scale)

    def project(self, X: Data, pack: int) -> np.ndarray:
        """The rows as one pack's members see them: [lane, row, dimension]."""
        return self.projector.project(Matrix(X), pack, 1)[0].transpose(2, 1, 0)


class DenseProjections(Projections):
    """Haar or Gaussian. The centre and scale have one entry a feature."""

    matrices: np.ndarray  # [pack, dimension, feature, lane]

    @property
    def array(self) -> np.ndarray:
        return self.matrices

    @property
    def cost(self) -> int:
        return self.matrices.size

    def by_pack(self) -> tuple[str, ...]:
        return ("matrices",)

    def columns(self, n_features: int) -> np.ndarray:
        return np.arange(n_features)

    def carry_back(self, slopes: np.ndarray, n_features: int) -> np.ndarray:
        by_pack = slopes.reshape(len(slopes) * slopes.shape[1], self.n_packs, -1)
        total = np.zeros((len(by_pack), n_features))
        for pack, matrices in enumerate(self.matrices):
            by_input = np.ascontiguousarray(matrices.transpose(0, 2, 1), np.float64).reshape(-1, n_features)
            total += matmul(by_pack[:, pack], by_input)
        return (total * self.scale).reshape(len(slopes), -1, n_features)


class AxisProjections(Projections):
    """The centre and scale have the shape of `features`, so the model does not grow with the columns."""

    features: np.ndarray  # [pack, dimension, lane]

    @property
    def array(self) -> np.ndarray:
        return self.features

    @property
    def cost(self) -> int:
        return FETCH_COST * self.features.size

    def by_pack(self) -> tuple[str, ...]:
        return ("features", "centre", "scale")

    def columns(self, n_features: int) -> np.ndarray:
        return np.unique(self.features)

    def carry_back(self, slopes: np.ndarray, n_features: int) -> np.ndarray:
        count = len(slopes) * slopes.shape[1]
        places = np.arange(count, dtype=np.int64)[:, None] * n_features + self.features.ravel()
        total = np.bincount(places.ravel(), (slopes * self.scale).ravel(), count * n_features)
        return total.reshape(len(slopes), -1, n_features)
