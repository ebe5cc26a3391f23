from numpy import ndarray

from rpe._core.common.matrix import Matrix

N_TAPS: int
N_THRESHOLDS: int
POOLINGS: dict[str, int]

class Convolver:
    def __init__(
        self,
        *,
        taps: ndarray,
        thresholds: ndarray | None,
        dilations: ndarray,
        differenced: ndarray,
        padded: ndarray,
        channels: ndarray,
        signs: ndarray,
        gains: ndarray,
        length: int,
        centred: bool,
        smoothed: bool,
        pooling: str,
    ) -> None: ...
    def transform(self, X: Matrix, out: ndarray, n_threads: int, flags: ndarray) -> None: ...
    def sample_responses(self, *, rows: ndarray, picks: ndarray, places: ndarray, flags: ndarray) -> ndarray: ...

def slide_filter(rows: ndarray, taps: ndarray) -> ndarray: ...
