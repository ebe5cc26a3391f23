"""Fills the gaps in rows. `_core/common/filling.pyx` gives the model."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._core.common.filling import fill_gaps
from rpe._models.record import Record
from rpe._parallel import run_rows
from rpe._tables.table import Data, is_sparse


class Filled(NamedTuple):
    rows: Data
    lost: np.ndarray  # for each row, the share of the classifier's reliance that its fills cannot restore


@dataclass(frozen=True, eq=False)
class Filler(Record):
    mean: np.ndarray
    deviation: np.ndarray
    loadings: np.ndarray  # [column, component]
    noise: float
    reliance: np.ndarray  # the classifier's feature importances
    usual_loss: float  # the mean of `Filled.lost` over the training rows, which the probabilities already allow for
    log_priors: np.ndarray

    @cached_property
    def _loadings(self) -> np.ndarray:
        return np.ascontiguousarray(self.loadings, np.float64)

    @cached_property
    def _precision(self) -> np.ndarray:
        return matmul(self._loadings.T, self._loadings) + self.noise * np.eye(self.loadings.shape[1])

    def fill_in_place(self, rows: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Returns `Filled.lost`."""
        lost = np.empty(len(rows))

        def fill_range(first: int, last: int, n_threads: int, flags: np.ndarray) -> None:
            fill_gaps(
                rows[first:last],
                mean=self.mean,
                deviation=self.deviation,
                loadings=self._loadings,
                precision=self._precision,
                noise=self.noise,
                reliance=self.reliance,
                lost=lost[first:last],
                n_threads=n_threads,
                flags=flags,
            )

        run_rows(fill_range, len(rows), 10 * self.loadings.size, n_jobs)
        return lost

    @cached_property
    def _unseen(self) -> np.ndarray:
        """Marks the columns that were empty, or all zero, in training. The classifier only ever saw zeros there."""
        return (self.deviation == 0) & (self.mean == 0)

    def fill(self, X: Data, n_jobs: int | None) -> Filled:
        """X itself if it needs no change, and else a copy. A sparse matrix stays sparse."""
        lost, values = np.zeros(X.shape[0]), X.data if is_sparse(X) else X
        if not (self._unseen.any() or np.isnan(values).any()):
            return Filled(X, lost)
        filled = X.copy()
        if not is_sparse(X):
            filled[:, self._unseen] = 0
            return Filled(filled, self.fill_in_place(filled, n_jobs))
        filled.data[self._unseen[filled.indices]] = 0
        for i in np.unique(np.searchsorted(filled.indptr, np.flatnonzero(np.isnan(filled.data)), "right") - 1):
            stored, row = slice(filled.indptr[i], filled.indptr[i + 1]), np.zeros((1, X.shape[1]))
            row[0, filled.indices[stored]] = filled.data[stored]
            lost[i] = self.fill_in_place(row, 1)[0]
            filled.data[stored] = row[0, filled.indices[stored]]
        return Filled(filled, lost)

    def trust(self, lost: np.ndarray) -> np.ndarray:
        """The share of their distance from the priors that each row's logits keep, as a column."""
        return np.clip((1 - lost) / max(1 - self.usual_loss, 1e-9), 0, 1)[:, None]

    def completeness(self, X: Data) -> np.ndarray:
        """The share of the varying columns that each row has a value for."""
        varies = self.deviation > 0
        if is_sparse(X):
            so_far = np.append(0, np.cumsum(np.isnan(X.data) & varies[X.indices]))
            n_gaps = np.diff(so_far[X.indptr])
        else:
            n_gaps = np.count_nonzero(np.isnan(X) & varies, axis=1)
        return 1 - n_gaps / max(np.count_nonzero(varies), 1)
