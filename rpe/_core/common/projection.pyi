from numpy import ndarray

from rpe._core.common.matrix import Matrix

class Projector:
    def __init__(self, array: ndarray, centre: ndarray, scale: ndarray) -> None: ...
    def project(self, X: Matrix, first_pack: int, n_packs: int) -> ndarray: ...
