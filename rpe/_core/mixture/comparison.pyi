from numpy import ndarray

from rpe._core.common.matrix import Matrix

class Landmarks:
    n_rows: int
    def __init__(self, *, rows: Matrix, centre: ndarray, scale: ndarray, packs: ndarray) -> None: ...
    @property
    def squared_lengths(self) -> ndarray: ...
    def rows(self) -> ndarray: ...
    def gram(self, flags: ndarray) -> ndarray: ...
    def compare(self, X: Matrix, out: ndarray, n_threads: int, flags: ndarray) -> None: ...

class Discriminants:
    def __init__(
        self,
        landmarks: Landmarks,
        *,
        gammas: ndarray,
        weights: ndarray,
        coefficients: ndarray,
        intercepts: ndarray,
        limit: float,
    ) -> None: ...
    def score(self, X: Matrix, out: ndarray, n_threads: int, flags: ndarray) -> None: ...
