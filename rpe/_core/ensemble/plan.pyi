from numpy import ndarray

from rpe._core.ensemble.bags import Bags

class Plan:
    def __init__(
        self,
        bags: Bags,
        *,
        base: str,
        d: int,
        n_candidates: int,
        error_estimate: str,
        ks: ndarray,
        weights: ndarray,
        use_float64: bool,
        soft: bool,
    ) -> None: ...
