"""The step that imputes missing values. `_core/common/filling.pyx` gives the model."""

from typing import NamedTuple

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._core.common.filling import fill_gaps
from rpe._core.common.matrix import Matrix
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data
from rpe._parallel import run_rows
from rpe._preprocess.step import Rows, Step, Trust
from rpe._scoring.record import Record, cached_property


class Imputed(NamedTuple):
    rows: Data
    lost: np.ndarray  # for each row, the fraction of the feature importance that is missing
    completeness: np.ndarray  # the fraction of its values that were given


class Imputer(Record):
    """A low-rank Gaussian model of the standardised columns. A gap gets its mean, given the rest of the row."""

    mean: np.ndarray
    deviation: np.ndarray
    loadings: np.ndarray  # [column, component]
    noise: float
    smoothness: float = 0.0  # the correlation of neighbouring columns, beyond what the components explain
    columns: np.ndarray | None = None  # those that are described, if not all. A gap in another becomes zero.
    ignored: np.ndarray | None = None  # columns that were empty in training. The classifier only ever saw zeros there.
    discounts: bool = False  # before format 4, what the other columns told of a gap did not count as missing

    @cached_property
    def _loadings(self) -> np.ndarray:
        return np.ascontiguousarray(self.loadings, np.float64)

    @cached_property
    def _precision(self) -> np.ndarray:
        return matmul(self._loadings.T, self._loadings) + self.noise * np.eye(self.loadings.shape[1])

    def fill_in_place(self, rows: np.ndarray, n_jobs: int | None, reliance: np.ndarray | None = None) -> np.ndarray:
        """`rows` have the described columns. Returns `Imputed.lost`, for the feature importances `reliance`."""
        lost, reliance = np.empty(len(rows)), np.zeros_like(self.mean) if reliance is None else reliance

        def fill_range(first: int, last: int, n_threads: int, flags: np.ndarray) -> None:
            fill_gaps(
                rows[first:last],
                mean=self.mean,
                deviation=self.deviation,
                loadings=self._loadings,
                precision=self._precision,
                noise=self.noise,
                smoothness=self.smoothness,
                reliance=reliance,
                discounts=self.discounts,
                lost=lost[first:last],
                n_threads=n_threads,
                flags=flags,
            )

        run_rows(fill_range, len(rows), 10 * self.loadings.size, n_jobs)
        return lost

    def changes(self, X: Data) -> bool:
        return self.ignored is not None or Matrix(X).first_nonfinite() is not None

    def _fill_dense(self, rows: np.ndarray, n_jobs: int | None, reliance: np.ndarray | None) -> np.ndarray:
        if self.columns is None:
            return self.fill_in_place(rows, n_jobs, reliance)
        described = rows.take(self.columns, axis=1)
        lost = self.fill_in_place(described, n_jobs, reliance)
        rows[:, self.columns] = described
        rows[np.isnan(rows)] = 0
        return lost

    def fill(self, X: Data, n_jobs: int | None, reliance: np.ndarray | None = None) -> Imputed:
        """X itself if it needs no change, and else a copy. A sparse matrix stays sparse."""
        (n, p), ignored = X.shape, np.zeros(0, np.int64) if self.ignored is None else self.ignored
        if not self.changes(X):
            return Imputed(X, np.zeros(n), np.ones(n))
        filled = X.copy()
        if not is_sparse(X):
            filled[:, ignored] = 0
            n_gaps = np.count_nonzero(np.isnan(filled), axis=1)
            return Imputed(filled, self._fill_dense(filled, n_jobs, reliance), 1 - n_gaps / p)
        filled.data[np.isin(filled.indices, ignored)] = 0
        lost, n_gaps = np.zeros(n), np.diff(np.append(0, np.cumsum(np.isnan(filled.data)))[filled.indptr])
        for i in np.flatnonzero(n_gaps):
            stored, row = slice(filled.indptr[i], filled.indptr[i + 1]), np.zeros((1, p))
            row[0, filled.indices[stored]] = filled.data[stored]
            lost[i] = self._fill_dense(row, 1, reliance)[0]
            filled.data[stored] = row[0, filled.indices[stored]]
        return Imputed(filled, lost, 1 - n_gaps / p)


class Filler(Step):
    """Imputes, and says how far each row can still be trusted. A gap keeps the contribution of what filled it.

    Trust falls by all the importance of the gaps, however well they seem to be imputed. A classifier often relies on
    the small part of a column that the others do not explain.
    """

    fills = True

    imputer: Imputer
    reliance: np.ndarray  # each of the imputer's columns' share of what the classifier goes by
    usual_loss: float  # the mean of `Imputed.lost` over the training rows, which the probabilities already allow for
    log_priors: np.ndarray

    def apply(self, rows: Rows, n_jobs: int | None) -> Rows:
        if not self.imputer.changes(rows.values):
            return rows
        filled, lost, completeness = self.imputer.fill(rows.values, n_jobs, self.reliance)
        share = np.clip((1 - lost) / max(1 - self.usual_loss, 1e-9), 0, 1)[:, None]
        return Rows(filled, Trust(share, self.log_priors), completeness)

    def apply_keeping_gaps(self, rows: Rows, n_jobs: int | None) -> Rows:
        return rows
