"""The leading principal components of some rows, by subspace iteration."""

from typing import NamedTuple

import numpy as np

from rpe._core.common.algebra import matmul

#: A component with less than this share of the first one's sum of squares is lost in rounding.
NEGLIGIBLE = 1e-10


class Components(NamedTuple):
    axes: np.ndarray  # [component, column]: orthonormal, or zero where the rows have no further direction
    squares: np.ndarray  # the rows' sum of squares along each


def _orthogonalise(vectors: np.ndarray) -> Components:
    """LAPACK sees only a matrix of components by components, too small for it to use threads."""
    squares, rotation = np.linalg.eigh(matmul(vectors, vectors.T))
    squares, rotation = squares[::-1], rotation[:, ::-1]
    squares = np.where(squares > NEGLIGIBLE * max(squares[0], 1e-200), squares, 0)
    factors = np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)
    return Components(matmul((rotation * factors).T, vectors), squares)


def rough_components(rows: np.ndarray, rank: int) -> Components:
    """A start for `refine_components`. It is the same for every seed."""
    return _orthogonalise(matmul(np.random.default_rng(0).standard_normal((rank, len(rows))), rows))


def refine_components(rows: np.ndarray, components: Components) -> Components:
    scores = _orthogonalise(matmul(rows, components.axes.T).T).axes
    return _orthogonalise(matmul(scores, rows))
