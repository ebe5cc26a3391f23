"""The span of the training rows, in which a search with p > n can run. `_core.ensemble.span` has the mathematics."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rpe._core.common import algebra
from rpe._core.common.matrix import Matrix
from rpe._inputs.table import Data
from rpe._parallel import run_whole
from rpe._scoring.scaling import Scaling

#: A row lies in the span of the others if less than this fraction of its squared length is outside it.
DEPENDENT = 1e-13
#: The products of rows square their condition number, so a pivot this small has lost half its digits.
UNRELIABLE = 1e-8


class Span(NamedTuple):
    coordinates: np.ndarray  # of every row, in an orthonormal basis
    pivots: np.ndarray  # the rows that the basis is built from


def span_pays(n: int, p: int, d: int, n_blocks: int, n_candidates: int) -> bool:
    """Lifting a winner costs about four float32 candidates, and the basis about n / d of them."""
    return p >= 2 * (n + d) and n_blocks * (n_candidates * (1 - n / p) - 4) * d > 2 * n


def gram_matrix(X: Data, scaling: Scaling, n_threads: int) -> np.ndarray:
    gram = np.empty((X.shape[0], X.shape[0]))
    run_whole(partial(algebra.gram, Matrix(X), scaling.centre, scaling.scale, gram), n_threads)
    return gram


def find_span(X: Data, scaling: Scaling, n_threads: int) -> Span | None:
    """None if the rows are all equal, or too nearly dependent for the basis to be accurate."""
    gram = gram_matrix(X, scaling, n_threads)
    factor = np.zeros_like(gram)
    pivots = run_whole(lambda _, flags: algebra.pivoted_cholesky(gram, DEPENDENT, factor, flags))
    if not len(pivots) or (factor[pivots, np.arange(len(pivots))] ** 2 < UNRELIABLE * gram[pivots, pivots]).any():
        return None
    return Span(np.ascontiguousarray(factor[:, : len(pivots)]), pivots)
