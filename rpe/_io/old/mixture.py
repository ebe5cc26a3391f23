"""A mixture that release 0.1.0 fitted, in format 1. It scores with that release's arithmetic, to the last bit."""

import numpy as np

from rpe._auto.model import SumOfParts
from rpe._auto.parts.kernel import KernelSum, kernel_values, squared_distances
from rpe._auto.parts.part import limited
from rpe._auto.views.standardised import Standardised
from rpe._auto.views.view import View
from rpe._core.common.algebra import matmul
from rpe._core.common.matrix import Matrix
from rpe._core.common.projection import Projector
from rpe._inputs.table import Data
from rpe._scoring.record import ReadOnly, cached_property
from rpe._scoring.scaling import Scaling


class EveryColumn(Standardised):
    """X itself, and not only the kept columns."""

    name = "all"


class OwnRowsKernelRidge(KernelSum):
    """Kernel discriminants that hold their own copy of the rows."""

    weight: float
    centre: np.ndarray
    scale: np.ndarray
    packs: np.ndarray  # the rows, centred and scaled

    @property
    def n_rows(self) -> int:
        return self.coefficients.shape[2]

    @property
    def cost(self) -> float:
        return self.packs.size + self.coefficients.size

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.einsum("qjl,qjl->ql", self.packs, self.packs).ravel()[: self.n_rows]

    @cached_property
    def _projector(self) -> Projector:
        return Projector(self.packs[:, None], np.zeros_like(self.centre), np.ones_like(self.centre))

    def class_scores(self, seen: Data) -> np.ndarray:
        rows, total = Scaling(self.centre, self.scale).apply(seen), np.zeros((len(seen), self.intercepts.shape[1]))
        by_pack = self._projector.project(Matrix(rows), 0, len(self.packs))[:, 0]
        products = by_pack.transpose(1, 0, 2).reshape(len(rows), -1)[:, : self.n_rows]
        distances = squared_distances(products, (rows * rows).sum(axis=1, keepdims=True), self.lengths)
        for i, gamma in enumerate(self.gammas.tolist()):
            scores = matmul(kernel_values(products, distances, gamma), self.coefficients[i].T) + self.intercepts[i]
            total += self.weights[i] * limited(scores)
        return self.weight * total


class LegacyMixture(SumOfParts, ReadOnly):
    def see(self, view: View, rows: np.ndarray, X: Data) -> Data:
        return X if isinstance(view, EveryColumn) else view.transform(rows)

    @property
    def base_values(self) -> np.ndarray:
        raise self.lacks("explain")

    def lacks(self, method: str) -> ValueError:
        return ValueError(
            f"This model was saved by rpe 0.1.0, in format 1, and lacks what {method} needs. Fit it again."
        )
