from numpy import ndarray

from rpe._core.mixture.convolution import Convolver

def attribute(
    c: Convolver, *, rows: ndarray, baseline: ndarray, slopes: ndarray, out: ndarray, flags: ndarray
) -> None: ...
