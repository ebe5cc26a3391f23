from numpy import ndarray

from rpe._core.mixture.convolution import Convolver

def attribute(
    c: Convolver, *, rows: ndarray, baseline: ndarray, slopes: ndarray, stride: int, out: ndarray, flags: ndarray
) -> None: ...
