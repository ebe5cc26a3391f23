from numpy import ndarray

from rpe._core.common.matrix import Matrix
from rpe._core.ensemble.plan import Plan
from rpe._core.ensemble.sampling import Sampler

def search_blocks(
    plan: Plan,
    sampler: Sampler,
    X: Matrix,
    *,
    centre: ndarray,
    scale: ndarray,
    first_block: int,
    winners: ndarray,
    ks: ndarray,
    errors: ndarray,
    n_threads: int,
    flags: ndarray,
) -> None: ...
