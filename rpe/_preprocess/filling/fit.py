"""Fits the model that fills gaps: a shrunken low-rank fit to the standardised columns. It sees no labels."""

from dataclasses import replace

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._inputs.table import Data, dense_columns, evenly_spaced, nonzeros_by_column
from rpe._limits import require_memory
from rpe._preprocess.filling.model import Filler, Imputer
from rpe._training.data import Training
from rpe._training.disclosure import sample_size
from rpe._training.low_rank import Components, refine_components, rough_components, shared_components

#: More components and rounds impute a little better, and cost time in proportion.
MOST_COMPONENTS, N_ROUNDS = 20, 15
#: Of a column's variance. It keeps the solution for a row well conditioned.
LEAST_NOISE = 1e-6
#: Of a table that is mostly zeros, only the fullest columns are described: at most MOST_COLUMNS, and as many as fit in
#: MOST_CELLS (8 MB) or in four values for each non-zero. More would take more memory than the fit that follows.
MOST_COLUMNS, MOST_CELLS = 2**14, 2**20
#: A filler that was not asked for, of rows without gaps, learns from FEW_ROWS and has about FEW_LOADINGS. More impute a
#: little better, and add to every fit's time and file.
FEW_ROWS, FEW_LOADINGS = 100, 2**15
#: Each gives a pair for every column, so a few are enough.
SMOOTHNESS_ROWS = 10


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


def _loadings(components: Components, n_rows: int, noise: float) -> np.ndarray:
    """Each component is shrunk by as much as noise alone would have given it."""
    variances = noise * _true_strengths(components.squares / (n_rows * noise), components.axes.shape[1] / n_rows)
    return (components.axes.T * np.sqrt(variances)).astype(np.float32)


def _factor_model(Z: np.ndarray, n_values: int, components: Components) -> Imputer:
    """For z-scores."""
    (n, p), rank = Z.shape, np.count_nonzero(components.squares)
    residual = np.einsum("ij,ij->", Z, Z) - components.squares.sum()
    noise = float(np.clip(residual / max(n_values * (1 - rank / n) * (1 - rank / p), 1), LEAST_NOISE, 1))
    return Imputer(mean=np.zeros(p), deviation=np.ones(p), loadings=_loadings(components, n, noise), noise=noise)


def _smoothness(Z: np.ndarray, gaps: np.ndarray, components: Components) -> float:
    """The correlation of neighbouring columns' residuals, where both are present. 0 unless it is high."""
    some = evenly_spaced(len(Z), SMOOTHNESS_ROWS)
    residuals = Z[some] - matmul(matmul(Z[some], components.axes.T), components.axes)
    both = ~(gaps[some, 1:] | gaps[some, :-1])
    left, right = residuals[:, :-1] * both, residuals[:, 1:] * both
    correlation = 2 * (left * right).sum() / ((left * left + right * right).sum() + 1e-9)
    return float(min(correlation, 1 - 1e-6)) if correlation > 0.5 else 0.0


def _fit_dense(Z: np.ndarray, most_components: int, groups: np.ndarray, n_jobs: int | None) -> Imputer:
    """It overwrites Z."""
    gaps = np.isnan(Z)
    mean, deviation = _standardise(Z, ~gaps)
    gaps[:, deviation == 0] = False
    n, n_varying, n_gaps = len(Z), int(np.count_nonzero(deviation)), int(np.count_nonzero(gaps))
    components = rough_components(Z, max(1, min(most_components, n // 3, n_varying // 2)))
    for _ in range(N_ROUNDS if n_gaps else 2):
        components = refine_components(Z, components)
        imputer = _factor_model(Z, n * n_varying - n_gaps, components)
        if n_gaps:
            Z[gaps] = np.nan
            imputer.fill_in_place(Z, n_jobs)
    if (shared := shared_components(Z, components, groups)) is not components:
        imputer = replace(imputer, loadings=_loadings(shared, len(Z), imputer.noise))
    rank = max(1, np.count_nonzero(imputer.loadings.any(axis=0)))  # the weakest may be no more than noise
    loadings, smoothness = imputer.loadings[:, :rank].copy(), _smoothness(Z, gaps, components)
    return Imputer(mean, deviation, loadings, imputer.noise, smoothness)


def _described_columns(X: Data) -> np.ndarray | None:
    """None for all. A column that is left out is zero in nearly every row."""
    (n, p), nonzeros = X.shape, nonzeros_by_column(X)
    if 4 * nonzeros.sum() > n * p:
        return None
    most = min(max(int(np.count_nonzero(nonzeros)), 1), MOST_COLUMNS, max(MOST_CELLS, 4 * int(nonzeros.sum())) // n)
    return np.sort(np.argsort(-nonzeros, kind="stable")[:most]).astype(np.int64) if 2 * most < p else None


def fit_imputer(X: Data, n_jobs: int | None, small: bool = False, groups: np.ndarray | None = None) -> Imputer:
    """Dense and sparse X give the same one."""
    columns = _described_columns(X)
    width, rank = X.shape[1] if columns is None else len(columns), MOST_COMPONENTS
    groups = np.arange(X.shape[0]) if groups is None else groups
    if small:
        few = evenly_spaced(X.shape[0], sample_size(X.shape[0], FEW_ROWS))
        X, groups, rank = X[few], groups[few], min(rank, FEW_LOADINGS // width)
    advice = "Fill the gaps yourself, as with sklearn.impute.SimpleImputer, or drop columns."
    require_memory(8 * 3 * X.shape[0] * width, advice)
    rows = dense_columns(X, columns)
    empty = np.flatnonzero(np.isnan(rows).all(axis=0)).astype(np.int64)
    ignored = None if not len(empty) else empty if columns is None else columns[empty]
    return replace(
        _fit_dense(rows.copy() if rows is X else rows, rank, groups, n_jobs), columns=columns, ignored=ignored
    )


def fit_filler(imputer: Imputer, data: Training, importances: np.ndarray, n_jobs: int | None) -> Filler:
    """The step, once the classifier is fitted and its important features are known. `data` still has its gaps.

    On the training rows every column of noise has a little importance, and many such add up to much. A power leaves
    them next to none, so a row that has only those is not trusted. A square would stake too much on the first few.
    """
    reliance = (importances if imputer.columns is None else importances[imputer.columns]) ** 1.5
    reliance = (reliance / reliance.sum() if reliance.any() else reliance).astype(np.float32).astype(np.float64)
    usual_loss = min(float(imputer.fill(data.X, n_jobs, reliance).lost.mean()), 1.0)
    return Filler(imputer, reliance, usual_loss, np.log(np.maximum(data.priors, 1e-300)))
