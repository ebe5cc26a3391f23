from numpy import ndarray

from rpe._core.common.matrix import Matrix
from rpe._core.neighbors.ranking import Points

class Averager:
    def __init__(self, points: Points, labels: ndarray, cumulative: ndarray | None) -> None: ...
    def average(
        self,
        X: Matrix,
        out: ndarray,
        n_threads: int,
        flags: ndarray,
        *,
        groups: ndarray | None = None,
        skipped: ndarray | None = None,
    ) -> None: ...
