from numpy import ndarray

from rpe._core.common.matrix import Matrix

class Points:
    def __init__(self, matrix: Matrix, scale: float, packs: ndarray | None) -> None: ...
