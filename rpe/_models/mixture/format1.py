"""What only a mixture of format 1 has. It scores with that release's arithmetic, to the last bit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._core.common.matrix import Matrix
from rpe._core.common.projection import Projector
from rpe._models.mixture.kernel_ridge import kernel_values, squared_distances
from rpe._models.mixture.parts import Part, limited
from rpe._models.mixture.rows import Spread
from rpe._models.record import Record
from rpe._tables.table import Data


@dataclass(frozen=True, eq=False)
class OwnRowsKernelRidge(Part):
    """Kernel discriminants that hold their own copy of the rows."""

    weight: float
    centre: np.ndarray
    scale: np.ndarray
    panels: np.ndarray  # the rows, centred and scaled
    gammas: np.ndarray
    weights: np.ndarray
    coefficients: np.ndarray  # [discriminant, class, row]
    intercepts: np.ndarray

    @property
    def n_rows(self) -> int:
        return self.coefficients.shape[2]

    @property
    def cost(self) -> float:
        return self.panels.size + self.coefficients.size

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.einsum("qjl,qjl->ql", self.panels, self.panels).ravel()[: self.n_rows]

    @cached_property
    def _projector(self) -> Projector:
        return Projector(self.panels[:, None], np.zeros_like(self.centre), np.ones_like(self.centre))

    def class_scores(self, seen: Data) -> np.ndarray:
        rows, total = Spread(self.centre, self.scale).apply(seen), np.zeros((len(seen), self.intercepts.shape[1]))
        by_panel = self._projector.project(Matrix(rows), 0, len(self.panels))[:, 0]
        products = by_panel.transpose(1, 0, 2).reshape(len(rows), -1)[:, : self.n_rows]
        distances = squared_distances(products, (rows * rows).sum(axis=1, keepdims=True), self.lengths)
        for i, gamma in enumerate(self.gammas.tolist()):
            scores = matmul(kernel_values(products, distances, gamma), self.coefficients[i].T) + self.intercepts[i]
            total += self.weights[i] * limited(scores)
        return self.weight * total


@dataclass(frozen=True, eq=False)
class Summary(Record):
    """What such a mixture's importances need to know of its fit. A pickled estimator holds it."""

    part_weights: list[np.ndarray]  # of the members of each part
    deviations: dict[str, np.ndarray]  # of each view's columns, by the view's name
    counts: np.ndarray  # of each class's rows
