from numpy import ndarray

def separation(
    X: ndarray, *, rows: ndarray, starts: ndarray, centre: ndarray, scale: ndarray, by_spread: bool
) -> ndarray: ...
