"""Kernel discriminants: ridge regression of class indicators on infinitely many random projections."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._core.common.projection import Projector
from rpe._models.mixture.parts import Part
from rpe._models.panels import in_panels
from rpe._tables.table import Data

#: Scores estimate a probability less a prior. Beyond this they only tell of an outlying row.
SCORE_LIMIT = 1.5


def multiply(rows: np.ndarray, panels: np.ndarray, n: int) -> np.ndarray:
    """The products of `rows` with the first n rows in `panels`. BLAS would round a batch and one row apart."""
    p = rows.shape[1]
    products = Projector(panels[:, None], np.zeros(p), np.ones(p)).project(Matrix(rows), 0, len(panels))
    return np.ascontiguousarray(products[:, 0].transpose(1, 0, 2).reshape(len(rows), -1)[:, :n])


def squared_distances(rows: np.ndarray, products: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.maximum((rows * rows).sum(axis=1, keepdims=True) + lengths - 2 * products, 0)


def kernel_values(products: np.ndarray, distances: np.ndarray, gamma: float) -> np.ndarray:
    """The Gaussian kernel or, for gamma = 0, the linear one."""
    return np.exp(-np.minimum(distances, 700 / gamma) * gamma) if gamma else products


def kernel_scores(values: np.ndarray, coefficients: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    return np.clip(multiply(values, coefficients, len(intercept)) + intercept, -SCORE_LIMIT, SCORE_LIMIT)


def scaled(X: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.clip((X - centre) * scale, -1e100, 1e100)


@dataclass(frozen=True, eq=False)
class KernelRidge(Part):
    """A weighted sum of discriminants on one set of rows."""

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

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.einsum("qjl,qjl->ql", self.panels, self.panels).ravel()[: self.n_rows]

    @cached_property
    def _coefficient_panels(self) -> list[np.ndarray]:
        return [in_panels(each) for each in self.coefficients]

    def class_scores(self, seen: Data, n_jobs: int | None) -> np.ndarray:
        rows, total = scaled(seen, self.centre, self.scale), np.zeros((len(seen), self.intercepts.shape[1]))
        products = multiply(rows, self.panels, self.n_rows)
        distances = squared_distances(rows, products, self.lengths)
        for i, gamma in enumerate(self.gammas.tolist()):
            values = kernel_values(products, distances, gamma)
            total += self.weights[i] * kernel_scores(values, self._coefficient_panels[i], self.intercepts[i])
        return total
