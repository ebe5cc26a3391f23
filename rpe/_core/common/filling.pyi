from numpy import ndarray

def fill_gaps(
    rows: ndarray,
    *,
    mean: ndarray,
    deviation: ndarray,
    loadings: ndarray,
    precision: ndarray,
    noise: float,
    smoothness: float,
    reliance: ndarray,
    discounts: bool,
    lost: ndarray,
    n_threads: int,
    flags: ndarray,
) -> None: ...
