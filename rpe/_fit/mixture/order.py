"""Judges, from X alone, whether neighbouring columns are neighbours in time or wavelength."""

import numpy as np

from rpe._models.mixture.views.normalised import Shape

#: A signal may alternate, so that its like values are a few columns apart. More lags would also find order by chance.
LAGS = (1, 2, 3, 4)
#: Fewer columns look ordered by chance. More take longer to judge, and seldom change the answer.
LEAST_COLUMNS, MOST_COLUMNS = 16, 2000
#: Genes that are sorted by cluster or by position are somewhat alike too. Convolutions gain little on them and cost
#: most on long rows, so these need the clearer sign.
LONG_ROW, LEAST_SIGN, LEAST_SIGN_IF_LONG = 1000, 0.45, 0.7


def sign_of_order(rows: np.ndarray) -> float:
    """How far the correlation of near columns goes from that of any two toward 1. Shuffled columns give about 0."""
    start = max(0, (rows.shape[1] - MOST_COLUMNS) // 2)
    Z = rows[:, start : start + MOST_COLUMNS]
    Z = Z.compress((Z[0] != Z).any(axis=0), axis=1)
    n, p = Z.shape
    if p < LEAST_COLUMNS:
        return 0.0
    Z -= Z.mean(axis=0)
    Z /= np.maximum(np.sqrt(np.einsum("ij,ij->j", Z, Z) / n), 1e-150)
    anywhere = (np.square(Z.sum(axis=1)).mean() - p) / (p * (p - 1))
    near = max(np.einsum("ij,ij->", Z[:, lag:], Z[:, :-lag]) / (n * (p - lag)) for lag in LAGS)
    return float((near - anywhere) / (1 - anywhere)) if anywhere < 1 - 1e-12 else 0.0


def looks_ordered(rows: np.ndarray) -> bool:
    return sign_of_order(rows) > (LEAST_SIGN if rows.shape[1] <= LONG_ROW else LEAST_SIGN_IF_LONG)


def are_aligned(rows: np.ndarray) -> bool:
    """Whether the mean shape is over half of a row's. Derivatives compare rows column by column, and need that."""
    return bool(np.square(Shape().transform(rows).mean(axis=0)).sum() > 0.5)
