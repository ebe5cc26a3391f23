"""The step that imputes missing values. `_core/common/filling.pyx` gives the model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._core.common.filling import fill_gaps
from rpe._models.record import Record, cached_property
from rpe._models.stage.step import Gaps, Rows, Step
from rpe._parallel import run_rows
from rpe._tables.table import Data, is_sparse


class Imputed(NamedTuple):
    rows: Data
    lost: np.ndarray  # for each row, the fraction of the feature importance that is lost to missing values all the same


@dataclass(frozen=True, eq=False)
class Imputer(Record):
    """A low-rank Gaussian model of the standardised columns. A gap gets its mean, given the rest of the row."""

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

    def fill_in_place(self, rows: np.ndarray, n_jobs: int | None, reliance: np.ndarray | None = None) -> np.ndarray:
        """Returns `Imputed.lost`, for the feature importances `reliance`."""
        lost, reliance = np.empty(len(rows)), np.zeros_like(self.mean) if reliance is None else reliance

        def fill_range(first: int, last: int, n_threads: int, flags: np.ndarray) -> None:
            fill_gaps(
                rows[first:last],
                mean=self.mean,
                deviation=self.deviation,
                loadings=self._loadings,
                precision=self._precision,
                noise=self.noise,
                reliance=reliance,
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

    def fill(self, X: Data, n_jobs: int | None, reliance: np.ndarray | None = None) -> Imputed:
        """X itself if it needs no change, and else a copy. A sparse matrix stays sparse."""
        lost, values = np.zeros(X.shape[0]), X.data if is_sparse(X) else X
        if not (self._unseen.any() or np.isnan(values).any()):
            return Imputed(X, lost)
        filled = X.copy()
        if not is_sparse(X):
            filled[:, self._unseen] = 0
            return Imputed(filled, self.fill_in_place(filled, n_jobs, reliance))
        filled.data[self._unseen[filled.indices]] = 0
        for i in np.unique(np.searchsorted(filled.indptr, np.flatnonzero(np.isnan(filled.data)), "right") - 1):
            stored, row = slice(filled.indptr[i], filled.indptr[i + 1]), np.zeros((1, X.shape[1]))
            row[0, filled.indices[stored]] = filled.data[stored]
            lost[i] = self.fill_in_place(row, 1, reliance)[0]
            filled.data[stored] = row[0, filled.indices[stored]]
        return Imputed(filled, lost)


@dataclass(frozen=True, eq=False)
class Filler(Step):
    """Imputes, and says how far each row can still be trusted."""

    fills = True

    imputer: Imputer
    reliance: np.ndarray  # the classifier's feature importances
    usual_loss: float  # the mean of `Imputed.lost` over the training rows, which the probabilities already allow for
    log_priors: np.ndarray

    def apply(self, rows: Rows, n_jobs: int | None) -> Rows:
        filled, lost = self.imputer.fill(rows.values, n_jobs, self.reliance)
        trust = np.clip((1 - lost) / max(1 - self.usual_loss, 1e-9), 0, 1)[:, None]
        return rows._replace(values=filled, gaps=Gaps(trust, self.log_priors))

    def apply_keeping_gaps(self, rows: Rows, n_jobs: int | None) -> Rows:
        return rows

    def carry_back(self, contributions: np.ndarray, before: Rows, after: Rows) -> np.ndarray:
        """A gap keeps the contribution of the value that filled it."""
        assert after.gaps is not None
        return contributions * after.gaps.trust[:, None]
