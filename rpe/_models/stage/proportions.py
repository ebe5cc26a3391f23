"""The step that takes the sequencing depth out of counts."""

from dataclasses import dataclass

import numpy as np

from rpe._models.stage.step import Rows, Step
from rpe._tables.cells import place
from rpe._tables.table import Data, first_cell, is_sparse


def refuse_negatives(X: Data, names: list[str] | None, first_row: int = 0) -> None:
    if (cell := first_cell(X, lambda values: values < 0)) is None:
        return
    row, column = cell
    raise ValueError(
        f"Negative values in data cannot be counts, but X holds {X[row, column]:g} at "
        f"{place(first_row + row, column, names)}. counts=True takes counts or proportions, not their logarithms. "
        "Write a missing value as NaN."
    )


def row_sums(X: Data, values: np.ndarray) -> np.ndarray:
    """Of `values`, laid out as X's stored values. Adding from left to right gives dense and sparse X the same bits."""
    if is_sparse(X):
        return np.bincount(np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), values, X.shape[0]).astype(float)
    return np.cumsum(values, axis=1)[:, -1]


def proportions(X: Data, usual: np.ndarray | None) -> Data:
    """A copy in which each row is divided by its total. A row of zeros stays as it is.

    A row's gaps are taken to hold their `usual` proportions of its reads, or else none.
    """
    X = X.copy()
    values = X.data if is_sparse(X) else X
    gaps = np.isnan(values)
    totals = row_sums(X, np.where(gaps, 0, values))
    if usual is not None and gaps.any():
        totals = totals / np.maximum(1 - row_sums(X, gaps * (usual[X.indices] if is_sparse(X) else usual)), 1e-6)
    totals = np.where(totals > 0, totals, 1)
    values /= np.repeat(totals, np.diff(X.indptr)) if is_sparse(X) else totals[:, None]
    return X


@dataclass(frozen=True, eq=False)
class Proportions(Step):
    """Each count becomes the square root of its proportion of the row. Sparse rows stay sparse.

    Roots even out the noise of counting. Logarithms give rare columns more say, which helps on some tables and does
    harm on others. The mixture can still choose much the same, since its `root` view then sees fourth roots.
    """

    usual: np.ndarray | None  # each column's mean proportion in training, if the model fills gaps

    def check(self, given: Data, names: list[str] | None, first_row: int) -> None:
        refuse_negatives(given, names, first_row)

    def apply(self, rows: Rows, n_jobs: int | None) -> Rows:
        X = proportions(rows.values, self.usual)
        values = X.data if is_sparse(X) else X
        # Rounding halves the stored training rows, and all but always hides the last bits that the depth leaves.
        values[...] = np.sqrt(values).astype(np.float32)
        return rows._replace(values=X)
