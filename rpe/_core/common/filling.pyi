from numpy import ndarray

def fill_gaps(
    rows: ndarray,
    *,
    mean: ndarray,
    deviation: ndarray,
    loadings: ndarray,
    precision: ndarray,
    noise: float,
    reliance: ndarray,
    lost: ndarray,
    n_threads: int,
    flags: ndarray,
) -> None: ...
