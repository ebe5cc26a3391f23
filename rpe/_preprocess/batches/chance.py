"""How far a batch's differences from the training rows go beyond chance.

Neighbouring wavelengths, or genes of one pathway, are off by chance together. So the columns are tested as a whole,
with the degrees of freedom that their correlations leave (Bai and Saranadasa, 1996). A column may also stand out alone.
"""

import numpy as np

from rpe._core.common.algebra import row_dots

#: A correction fades in between these z-scores. A sudden start would let one row decide it.
DOUBTFUL, CERTAIN = 2.5, 3.5
#: More degrees of freedom would find differences that are smaller than the noise of correcting them.
MOST_FREEDOM = 50
#: A column stands out alone if its squared z-score is this far beyond the largest that chance gives so many.
STANDS_OUT = 12.0


def certainty(z: float) -> float:
    return float(np.clip((z - DOUBTFUL) / (CERTAIN - DOUBTFUL), 0, 1))


def certainty_alone(squares: np.ndarray) -> np.ndarray:
    """For each column, from its squared z-score."""
    return np.clip(squares / (2 * np.log(len(squares)) + STANDS_OUT) * 2 - 2, 0, 1)


def degrees_of_freedom(rows: np.ndarray) -> float:
    """The number of independent columns that some centred rows are worth: tr(C) ** 2 / tr(C @ C)."""
    gram = row_dots(rows, rows)
    between = gram[~np.eye(len(rows), dtype=bool)].var() if len(rows) > 1 else 0.0
    return float(np.clip(gram.diagonal().mean() ** 2 / (between + 1e-300), 1, min(MOST_FREEDOM, rows.shape[1])))


def certainty_of_ratio(ratio: float, freedom: float, other_freedom: float = np.inf) -> float:
    """That an F statistic is more than chance, by Paulson's normal approximation."""
    own, other, root = 2 / (9 * freedom), 2 / (9 * other_freedom), min(ratio, 1e100) ** (1 / 3)
    return certainty(((1 - other) * root - (1 - own)) / np.sqrt(own + other * root**2))


def certainty_of_shift(shift: np.ndarray, rows: np.ndarray, looseness: float) -> float:
    """`rows` are a sample of the batch's. By chance, `shift` would vary `looseness` times as much as one of them."""
    if not shift.any():
        return 0.0
    rows = np.ascontiguousarray(rows - rows.mean(axis=0))
    if not (variance := np.square(rows).sum() / max(len(rows) - 1, 1)):
        return 1.0
    freedom = degrees_of_freedom(rows)
    return certainty_of_ratio(np.square(shift).sum() / (looseness * variance), freedom, freedom * (len(rows) - 1))
