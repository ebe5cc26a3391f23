from numpy import ndarray

from rpe._core.common.matrix import Matrix

N_TAPS: int
N_THRESHOLDS: int

class Convolver:
    def __init__(
        self,
        *,
        taps: ndarray,
        thresholds: ndarray,
        dilations: ndarray,
        differenced: ndarray,
        padded: ndarray,
        length: int,
        gain: float,
    ) -> None: ...
    def transform(self, X: Matrix, out: ndarray, n_threads: int, flags: ndarray) -> None: ...
    def attribute(self, *, rows: ndarray, baseline: ndarray, slopes: ndarray, out: ndarray, flags: ndarray) -> None: ...

def slide_filter(rows: ndarray, taps: ndarray) -> ndarray: ...
