from numpy import ndarray

def fit_ridge(
    *, kernel: ndarray, ridge: ndarray, Y: ndarray, starts: ndarray
) -> tuple[ndarray, ndarray, ndarray] | None: ...
