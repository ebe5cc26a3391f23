from numpy import ndarray

from rpe._core.common.matrix import Matrix
from rpe._core.common.projection import Projector

class Voters:
    @staticmethod
    def gaussian(
        projector: Projector, *, n_members: int, soft: bool, means: ndarray, factors: ndarray, offsets: ndarray
    ) -> Voters: ...
    @staticmethod
    def contrasts(projector: Projector, *, n_members: int, soft: bool, offsets: ndarray) -> Voters: ...
    @staticmethod
    def neighbors(
        projector: Projector,
        *,
        n_members: int,
        soft: bool,
        points: ndarray,
        ks: ndarray,
        starts: ndarray,
        weights: ndarray,
    ) -> Voters: ...
    def score(self, X: Matrix, out: ndarray, n_threads: int, flags: ndarray) -> None: ...
    def member_votes(self, X: Matrix, out: ndarray, flags: ndarray) -> None: ...
