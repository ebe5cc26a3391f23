"""Fits the model that fills gaps: a shrunken low-rank fit to the standardised columns. It sees no labels."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from rpe._fit.data import Training
from rpe._fit.low_rank import Components, refine_components, rough_components
from rpe._limits import require_memory
from rpe._models.stage.filler import Filler, Imputer
from rpe._tables.table import Data, is_sparse

#: More components and rounds impute a little better, and cost time in proportion.
MOST_COMPONENTS, N_ROUNDS = 20, 15
#: Of a column's variance. It keeps the solution for a row well conditioned.
LEAST_NOISE = 1e-6
#: A table of more cells than this (64 MB), with more than CELLS_PER_NONZERO for each non-zero, is not copied whole.
#: Higher values would fill from more columns, and take more memory than the fit that follows.
MOST_CELLS, CELLS_PER_NONZERO = 2**23, 4


def _standardise(rows: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turns `rows` into z-scores with zeros in the gaps, and returns the columns' means and deviations."""
    counts = np.maximum(present.sum(axis=0), 1)
    rows[~present] = 0
    size = np.ldexp(1.0, np.clip(np.frexp(np.abs(rows).max(axis=0))[1], -1000, 1000))  # keeps squares finite
    rows /= size
    # Measured from one of its own values, a constant column has a deviation of exactly zero.
    origin = rows[present.argmax(axis=0), np.arange(rows.shape[1])]
    np.subtract(rows, origin, out=rows, where=present)
    shift = rows.sum(axis=0) / counts
    np.subtract(rows, shift, out=rows, where=present)
    deviation = np.sqrt(np.einsum("ij,ij->j", rows, rows) / counts)
    np.divide(rows, deviation, out=rows, where=deviation > 0)
    return (origin + shift) * size, deviation * size


def _true_strengths(eigenvalues: np.ndarray, ratio: float) -> np.ndarray:
    """A component of strength s, in unit noise, shows as (1 + s) (1 + ratio / s) where ratio = p / n.

    Noise alone gives eigenvalues up to (1 + sqrt(ratio)) ** 2, and those count for nothing.
    """
    excess = eigenvalues - 1 - ratio
    return np.where(excess > 2 * np.sqrt(ratio), (excess + np.sqrt(np.maximum(excess**2 - 4 * ratio, 0))) / 2, 0)


def _factor_model(Z: np.ndarray, n_values: int, components: Components) -> Imputer:
    """For z-scores. Each component is shrunk by as much as noise alone would have given it."""
    (n, p), rank = Z.shape, np.count_nonzero(components.squares)
    residual = np.einsum("ij,ij->", Z, Z) - components.squares.sum()
    noise = float(np.clip(residual / max(n_values * (1 - rank / n) * (1 - rank / p), 1), LEAST_NOISE, 1))
    variances = noise * _true_strengths(components.squares / (n * noise), p / n)
    loadings = (components.axes.T * np.sqrt(variances)).astype(np.float32)
    return Imputer(mean=np.zeros(p), deviation=np.ones(p), loadings=loadings, noise=noise)


def _fit_to_all_columns(X: Data, most_components: int, n_jobs: int | None) -> Imputer:
    (n, p), advice = X.shape, "Fill the gaps yourself, as with sklearn.impute.SimpleImputer, or drop columns."
    require_memory(8 * 3 * n * p, advice)
    Z = X.toarray() if is_sparse(X) else X.copy()
    gaps = np.isnan(Z)
    mean, deviation = _standardise(Z, ~gaps)
    gaps[:, deviation == 0] = False
    n_varying = int(np.count_nonzero(deviation))
    components = rough_components(Z, max(1, min(most_components, n // 3, n_varying // 2)))
    for _ in range(N_ROUNDS if gaps.any() else 3):
        components = refine_components(Z, components)
        imputer = _factor_model(Z, n * n_varying - np.count_nonzero(gaps), components)
        Z[gaps] = np.nan
        imputer.fill_in_place(Z, n_jobs)
    return replace(imputer, mean=mean, deviation=deviation)


def _sparse_moments(X: Data) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's mean, deviation and number of non-zeros, without its gaps."""
    (n, p), values, columns = X.shape, X.data[: X.nnz], X.indices[: X.nnz]
    gaps = np.isnan(values)
    counts = n - np.bincount(columns[gaps], minlength=p)
    known = ~gaps & (values != 0)
    values, columns, size = values[known], columns[known], np.zeros(p)
    nonzeros = np.bincount(columns, minlength=p)
    np.maximum.at(size, columns, np.abs(values))
    values /= size[columns]  # keeps squares finite, and gives a constant column a deviation of exactly zero
    mean = np.bincount(columns, values, p) / np.maximum(counts, 1)
    squares = np.bincount(columns, np.square(values - mean[columns]), p) + (counts - nonzeros) * np.square(mean)
    return mean * size, np.sqrt(squares / np.maximum(counts, 1)) * size, nonzeros


def _fit_to_fullest_columns(X: Data, n_jobs: int | None) -> Imputer:
    """Only the columns with most non-zeros are made dense and get loadings. A gap in another gets its column's mean.

    The dense copy and the loadings each hold about one value for each non-zero of X.
    """
    (n, p), (mean, deviation, nonzeros) = X.shape, _sparse_moments(X)
    n_values = int(nonzeros.sum())
    fullest = np.sort(np.argsort(-nonzeros, kind="stable")[: max(n_values // n, 2 * MOST_COMPONENTS)])
    imputer = _fit_to_all_columns(X[:, fullest], min(MOST_COMPONENTS, n_values // p), n_jobs)
    loadings = np.zeros((p, imputer.loadings.shape[1]), np.float32)
    loadings[fullest] = imputer.loadings
    return replace(imputer, mean=mean, deviation=deviation, loadings=loadings)


def fit_imputer(X: Data, n_jobs: int | None) -> Imputer:
    """Dense and sparse X give the same one."""
    n_cells = X.shape[0] * X.shape[1]
    if n_cells > MOST_CELLS and n_cells > CELLS_PER_NONZERO * np.count_nonzero(X.data if is_sparse(X) else X):
        return _fit_to_fullest_columns(X if is_sparse(X) else sparse.csr_array(X), n_jobs)
    return _fit_to_all_columns(X, MOST_COMPONENTS, n_jobs)


def fit_filler(imputer: Imputer, data: Training, importances: np.ndarray, n_jobs: int | None) -> Filler:
    """The step, once the classifier is fitted and its important features are known. `data` still has its gaps."""
    usual_loss = min(float(imputer.fill(data.X, n_jobs, importances).lost.mean()), 1.0)
    return Filler(imputer, importances, usual_loss, np.log(np.maximum(data.priors, 1e-300)))
