"""The leading principal components of some rows, by subspace iteration."""

from typing import NamedTuple

import numpy as np

from rpe._core.common.algebra import matmul

#: A component with less than this share of the first one's sum of squares is lost in rounding.
NEGLIGIBLE = 1e-10
#: Of the sum of squares along an axis. A subject that holds this much correlates at most about 0.7 with the axis,
#: unless other subjects resemble it. Less would discard axes that a few subjects truly share.
MOST_SHARE = 0.5
#: Among fewer subjects than this, nearly every axis is mostly one subject's, by arithmetic alone.
LEAST_SHARING = 5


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


def _lone_subjects(rows: np.ndarray, axes: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """[subject, axis]: whether the subject holds more than MOST_SHARE of the sum of squares along the axis."""
    squares = np.zeros((subjects.max() + 1, len(axes)))
    np.add.at(squares, subjects, np.square(matmul(rows, axes.T)))
    return squares > MOST_SHARE * squares.sum(axis=0)


def shared_components(rows: np.ndarray, components: Components, groups: np.ndarray) -> Components:
    """The components of centred rows, fit to be stored. An axis along which one subject stands alone is that subject.

    If there is one, the components are found again without such subjects, and any that are still lone become zero.
    """
    distinct, subjects = np.unique(groups, return_inverse=True)
    lone = np.asarray(_lone_subjects(rows, components.axes, subjects).any(axis=1))
    if len(distinct) < LEAST_SHARING or not lone.any():
        return components
    if np.count_nonzero(~lone) >= LEAST_SHARING:
        rows, subjects = rows[~lone[subjects]], subjects[~lone[subjects]]
        rows -= rows.mean(axis=0)
        components = refine_components(rows, rough_components(rows, len(components.axes)))
    shared = _lone_subjects(rows, components.axes, subjects).sum(axis=0) == 0
    order = np.argsort(~shared, kind="stable")
    return Components((components.axes * shared[:, None])[order], (components.squares * shared)[order])
