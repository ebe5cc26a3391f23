from numpy import ndarray

from rpe._core.common.matrix import Matrix
from rpe._core.ensemble.sampling import Sampler

def lift(
    sampler: Sampler,
    X: Matrix,
    *,
    centre: ndarray,
    scale: ndarray,
    pivots: ndarray,
    factor: ndarray,
    all_blocks: ndarray,
    winners: ndarray,
    out: ndarray,
    n_threads: int,
    flags: ndarray,
) -> None: ...
