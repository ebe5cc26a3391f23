from numpy import ndarray

from rpe._core.common.matrix import Matrix
from rpe._core.common.projection import Projector
from rpe._core.ensemble.plan import Plan

VOTE_UNIT: float

def fit_members(
    plan: Plan,
    projector: Projector,
    X: Matrix,
    *,
    first_block: int,
    n_blocks: int,
    ks: ndarray,
    out_of_bag: ndarray,
    counted: ndarray | None,
    n_threads: int,
    flags: ndarray,
    points: ndarray | None = None,
    means: ndarray | None = None,
    factors: ndarray | None = None,
    offsets: ndarray | None = None,
) -> None: ...
