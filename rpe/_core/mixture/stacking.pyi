from numpy import ndarray

def summed_weights(
    *, scores: ndarray, target: ndarray, chosen: ndarray, row_weights: ndarray, ridge: float
) -> ndarray: ...
