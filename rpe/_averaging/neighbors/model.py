"""A fitted neighbour rule: the training rows, their classes, and a weight for each rank if it has them."""

from typing import Any, NamedTuple

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._core.neighbors.averaging import Averager
from rpe._core.neighbors.ranking import Points
from rpe._inputs.table import Data, unit_scale
from rpe._scoring.packs import in_packs
from rpe._scoring.record import cached_property
from rpe._scoring.scorer import Scorer, score_rows


class SparseRows(NamedTuple):
    """What `Matrix` reads of a CSR matrix, so that a model can hold one without SciPy."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    shape: tuple[int, int]


def index_points(rows: Any) -> Points:
    dense = isinstance(rows, np.ndarray)
    values = rows if dense else rows.data
    scale = unit_scale(values)
    return Points(Matrix(rows), scale, in_packs(rows * scale) if dense else None)


def cumulate(weights: np.ndarray) -> np.ndarray:
    """weights[rule, rank] as `Averager` takes them."""
    return np.pad(np.cumsum(weights, axis=1), ((0, 0), (1, 0)))


class Neighbors(Scorer):
    description = "neighbors"

    rows: np.ndarray | SparseRows
    labels: np.ndarray
    rank_weights: np.ndarray | None  # None for the layered rule

    @cached_property
    def _points(self) -> Points:
        return index_points(self.rows)

    @cached_property
    def _cost(self) -> int:
        n = len(self.labels)
        distances = (
            10 * (len(self.rows.data) + self.n_features) if isinstance(self.rows, SparseRows) else self.rows.size
        )
        return distances + 100 * n + (10 * n * n if self.rank_weights is None else 0)

    @cached_property
    def averager(self) -> Averager:
        return self._averager_by(self.labels)

    def prepare(self) -> None:
        _ = self.averager

    def _averager_by(self, labels: np.ndarray) -> Averager:
        cumulative = None if self.rank_weights is None else cumulate(self.rank_weights[None])
        return Averager(self._points, labels, cumulative)

    def _average(self, averager: Averager, X: Data, width: int, n_jobs: int | None) -> np.ndarray:
        totals = score_rows(averager.average, X, width, self._cost, n_jobs)
        return totals / totals.sum(axis=1, keepdims=True)

    def scores(self, X: Data, n_jobs: int | None) -> np.ndarray:
        return self._average(self.averager, X, self.n_classes, n_jobs)

    def row_weights(self, X: Data, n_jobs: int | None) -> np.ndarray:
        """Stone's weights: the same average, with every training row as a class of its own."""
        n = len(self.labels)
        return self._average(self._averager_by(np.arange(n, dtype=np.int64)), X, n, n_jobs)
