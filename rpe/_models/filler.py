"""Fills the gaps in rows. `_core/common/filling.pyx` gives the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._core.common.filling import fill_gaps
from rpe._models.record import Record
from rpe._parallel import run_rows
from rpe._tables.table import Data, is_sparse


@dataclass(frozen=True, eq=False)
class Filler(Record):
    mean: np.ndarray
    deviation: np.ndarray
    loadings: np.ndarray  # [column, component]
    noise: float

    @cached_property
    def _loadings(self) -> np.ndarray:
        return np.ascontiguousarray(self.loadings, np.float64)

    @cached_property
    def _precision(self) -> np.ndarray:
        return matmul(self._loadings.T, self._loadings) + self.noise * np.eye(self.loadings.shape[1])

    def fill_in_place(self, rows: np.ndarray, n_jobs: int | None) -> None:
        def fill_range(first: int, last: int, n_threads: int, flags: np.ndarray) -> None:
            fill_gaps(
                rows[first:last],
                mean=self.mean,
                deviation=self.deviation,
                loadings=self._loadings,
                precision=self._precision,
                noise=self.noise,
                n_threads=n_threads,
                flags=flags,
            )

        run_rows(fill_range, len(rows), 10 * self.loadings.size, n_jobs)

    def fill(self, X: Data, n_jobs: int | None) -> Data:
        """X itself if it has no gaps, and else a copy. A sparse matrix stays sparse."""
        if not np.isnan(X.data if is_sparse(X) else X).any():
            return X
        filled = X.copy()
        if not is_sparse(X):
            self.fill_in_place(filled, n_jobs)
            return filled
        for i in np.unique(np.searchsorted(X.indptr, np.flatnonzero(np.isnan(X.data)), "right") - 1):
            stored, row = slice(X.indptr[i], X.indptr[i + 1]), np.zeros((1, X.shape[1]))
            row[0, X.indices[stored]] = X.data[stored]
            self.fill_in_place(row, 1)
            filled.data[stored] = row[0, X.indices[stored]]
        return filled
