"""Judges, from X alone, whether neighbouring columns are neighbours in time or wavelength."""

import numpy as np

from rpe._auto.views.shape import Shape

#: A signal may alternate, so that its like values are a few columns apart. More lags would also find order by chance.
LAGS = (1, 2, 3, 4)
#: Fewer columns look ordered by chance. More take longer to judge, and seldom change the answer.
LEAST_COLUMNS, MOST_COLUMNS = 16, 2000
#: Genes that are sorted by cluster or by position are somewhat alike too. Convolutions gain little on them and cost
#: most on long rows, so these need the clearer sign.
LONG_ROW, LEAST_SIGN, LEAST_SIGN_IF_LONG = 1000, 0.45, 0.7
#: How far neighbouring columns may differ and still be alike. A real difference shows more with each row. Higher
#: values would try convolutions on more signals with sharp features, and waste them on more tables of genes.
MOST_CONTRAST, CONTRAST_PER_ROW = 1.5, 0.025
#: Columns that are more alike than chance allows were centred one by one, which hides what they were.
LEAST_CONTRAST = 0.2
#: Fewer rows say too little of a column's spread.
LEAST_ROWS = 6
#: A faint sign of order must be this many standard errors, at one of LAGS or over the first POOLED_LAGS. Fewer would
#: find fainter signals. As it is, about one table of pure noise in forty pays for convolutions.
LEAST_ERRORS, POOLED_LAGS = 3.0, 8


def _middle_columns(rows: np.ndarray) -> np.ndarray:
    """A copy of those that vary, among the middle MOST_COLUMNS."""
    start = max(0, (rows.shape[1] - MOST_COLUMNS) // 2)
    Z = rows[:, start : start + MOST_COLUMNS]
    return Z.compress((Z[0] != Z).any(axis=0), axis=1)


def sign_of_order(rows: np.ndarray) -> float:
    """How far the correlation of near columns goes from that of any two toward 1. Shuffled columns give about 0."""
    Z = _middle_columns(rows)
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


def _contrast_of_neighbors(rows: np.ndarray) -> float:
    """The mean squared t statistic between each column's mean and the next one's. Like columns give about 1."""
    errors = rows.var(axis=0, ddof=1) / len(rows)
    return float(np.mean(np.square(np.diff(rows.mean(axis=0))) / (errors[1:] + errors[:-1] + 1e-300)))


def _serial_dependence(values: np.ndarray) -> float:
    """The strongest correlation of near columns, of either sign, in standard errors."""
    (n, p), Z = values.shape, values - values.mean(axis=0)
    Z -= Z.mean(axis=1, keepdims=True)  # this leaves any two columns correlated by -1 / (p - 1)
    variance = np.einsum("ij,ij->", Z, Z) / Z.size + 1e-300
    lags = np.arange(1, POOLED_LAGS + 1)
    products = np.array([np.einsum("ij,ij->", Z[:, lag:], Z[:, :-lag]) for lag in lags]) / (n * (p - lags))
    errors = (products / variance + 1 / (p - 1)) * np.sqrt((n - 1) * (p - lags))
    return float(max(np.abs(errors[: len(LAGS)]).max(), abs(errors.sum()) / np.sqrt(POOLED_LAGS)))


def may_be_ordered(rows: np.ndarray) -> bool:
    """Whether these could be signals too noisy for `looks_ordered`.

    Their neighbouring columns must have like means and spreads, where genes each have their own. And their values, or
    the sizes of those, must depend on their neighbours at least faintly.
    """
    Z = _middle_columns(rows)
    if len(Z) < LEAST_ROWS or Z.shape[1] < LEAST_COLUMNS:
        return False
    most = MOST_CONTRAST + CONTRAST_PER_ROW * len(Z)
    if not LEAST_CONTRAST < _contrast_of_neighbors(Z) < most:
        return False
    sizes = np.abs(Z - Z.mean(axis=0))
    return _contrast_of_neighbors(sizes) < most and max(map(_serial_dependence, (Z, sizes))) > LEAST_ERRORS
