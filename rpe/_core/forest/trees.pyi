from numpy import ndarray

from rpe._core.common.matrix import Matrix

class Grower:
    def __init__(
        self,
        *,
        rule: str,
        X: Matrix,
        keys: Matrix,
        y: ndarray,
        groups: ndarray | None,
        n_classes: int,
        box: ndarray | None,
        n_cuts: int,
        max_features: int,
        bootstrap: bool,
        seed: int,
    ) -> None: ...
    def grow(
        self,
        *,
        first: int,
        nodes: ndarray,
        thresholds: ndarray,
        sizes: ndarray,
        left_out: ndarray | None,
        n_threads: int,
        flags: ndarray,
    ) -> None: ...
