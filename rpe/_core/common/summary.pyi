from numpy import ndarray

from rpe._core.common.matrix import Matrix

def summarise(matrix: Matrix) -> tuple[ndarray, ndarray, ndarray, ndarray, ndarray]: ...
