"""The step that takes the sequencing depth out of counts."""

import numpy as np

from rpe._inputs.cells import place
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data, first_cell
from rpe._preprocess.counts.rarefying import rarefy
from rpe._preprocess.step import Rows, Step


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


def divide_by_totals(X: Data, coverage: np.ndarray | float) -> None:
    """In place. `coverage` is the share of each row's total that lies outside its gaps. A row of zeros stays so."""
    values = X.data if is_sparse(X) else X
    totals = row_sums(X, np.where(np.isnan(values), 0, values)) / coverage
    totals = np.where(totals > 0, totals, 1)
    values /= np.repeat(totals, np.diff(X.indptr)) if is_sparse(X) else totals[:, None]


class Proportions(Step):
    """A row is rarefied, and each count becomes the square root of its proportion. Sparse rows stay sparse.

    Roots even out the noise of counting. Logarithms give rare columns more say, which helps on some tables and does
    harm on others. The mixture can still choose much the same, since its `root` view then sees fourth roots.
    """

    usual: np.ndarray | None  # each column's mean proportion in training, if the model fills gaps
    abundant: np.ndarray | None = None  # if `usual` is of these sorted columns only. The others share the rest evenly.
    depth: float | None = None  # the reads that a deeper row is rarefied to
    least_reads: int = 1  # more if the training table was cleared of singletons, which rarefying would bring back

    def usual_of(self, columns: np.ndarray, n_columns: int) -> np.ndarray:
        assert self.usual is not None
        if self.abundant is None:
            return self.usual[columns]
        places = np.searchsorted(self.abundant[:-1], columns)
        rest = max(1 - self.usual.sum(dtype=float), 0) / (n_columns - len(self.abundant))
        return np.where(self.abundant[places] == columns, self.usual[places], rest)

    def coverage(self, X: Data) -> np.ndarray:
        """The share of each row's reads that lies outside its gaps, which are taken to hold their usual proportions."""
        (n, p), gaps = X.shape, np.isnan(X.data if is_sparse(X) else X)
        if self.usual is None or not gaps.any():
            return np.ones(n)
        usual = self.usual_of(X.indices if is_sparse(X) else np.arange(p), p)
        return np.maximum(1 - row_sums(X, gaps * usual.astype(float)), 1e-6)

    def check(self, given: Data, names: list[str] | None, first_row: int) -> None:
        refuse_negatives(given, names, first_row)

    def roots(self, given: Data, depths: np.ndarray | float | None) -> Data:
        """A copy, at one depth or at one for each row."""
        X, coverage = given.copy(), self.coverage(given)
        if depths is not None:
            rarefy(X, depths * coverage, self.least_reads)
        divide_by_totals(X, coverage)
        values = X.data if is_sparse(X) else X
        # Rounding halves the stored training rows, and all but always hides the last bits that the unit leaves.
        values[...] = np.sqrt(values).astype(np.float32)
        if is_sparse(X):
            X.eliminate_zeros()
        return X

    def apply(self, rows: Rows, n_jobs: int | None) -> Rows:
        return rows._replace(values=self.roots(rows.values, self.depth))
