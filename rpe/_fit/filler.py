"""Fits the model that fills gaps: a shrunken low-rank fit to the standardised columns. It sees no labels."""

from dataclasses import replace

import numpy as np

from rpe._fit.low_rank import Components, refine_components, rough_components
from rpe._limits import require_memory
from rpe._models.filler import Filler
from rpe._tables.table import Data, is_sparse

MOST_COMPONENTS, N_ROUNDS = 20, 15
#: Of a column's variance. It keeps the solution for a row well conditioned.
LEAST_NOISE = 1e-6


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


def _factor_model(Z: np.ndarray, n_values: int, components: Components) -> Filler:
    """For z-scores. Each component is shrunk by as much as noise alone would have given it."""
    (n, p), rank = Z.shape, np.count_nonzero(components.squares)
    residual = np.einsum("ij,ij->", Z, Z) - components.squares.sum()
    noise = float(np.clip(residual / max(n_values * (1 - rank / n) * (1 - rank / p), 1), LEAST_NOISE, 1))
    variances = noise * _true_strengths(components.squares / (n * noise), p / n)
    loadings = (components.axes.T * np.sqrt(variances)).astype(np.float32)
    return Filler(
        mean=np.zeros(p),
        deviation=np.ones(p),
        loadings=loadings,
        noise=noise,
        reliance=np.zeros(p),
        usual_loss=0.0,
        log_priors=np.zeros(0),
    )


def fit_filler(X: Data, n_jobs: int | None) -> Filler:
    """It can fill, but needs `with_reliance` before it goes into a model."""
    (n, p), advice = X.shape, "Fill the gaps yourself, as with sklearn.impute.SimpleImputer, or drop columns."
    require_memory(8 * 3 * n * p, advice)
    Z = X.toarray() if is_sparse(X) else X.copy()
    gaps = np.isnan(Z)
    mean, deviation = _standardise(Z, ~gaps)
    gaps[:, deviation == 0] = False
    n_varying = int(np.count_nonzero(deviation))
    components = rough_components(Z, max(1, min(MOST_COMPONENTS, n // 3, n_varying // 2)))
    for _ in range(N_ROUNDS if gaps.any() else 3):
        components = refine_components(Z, components)
        filler = _factor_model(Z, n * n_varying - np.count_nonzero(gaps), components)
        Z[gaps] = np.nan
        filler.fill_in_place(Z, n_jobs)
    return replace(filler, mean=mean, deviation=deviation)


def with_reliance(filler: Filler, X: Data, importances: np.ndarray, priors: np.ndarray, n_jobs: int | None) -> Filler:
    """Once the classifier is fitted: a row whose gaps fall on what it relies on must get less sure probabilities."""
    filler = replace(filler, reliance=importances, log_priors=np.log(np.maximum(priors, 1e-300)))
    return replace(filler, usual_loss=min(float(filler.fill(X, n_jobs).lost.mean()), 1.0))
