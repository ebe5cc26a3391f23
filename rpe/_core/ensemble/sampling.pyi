from numpy import ndarray

class Sampler:
    def __init__(
        self, kind: str, n_features: int, d: int, seed: int, rank: int = 0, cumulative: ndarray | None = None
    ) -> None: ...

def draw_features(sampler: Sampler, all_blocks: ndarray, winners: ndarray, out: ndarray) -> None: ...
def draw_matrices(
    sampler: Sampler, all_blocks: ndarray, winners: ndarray, out: ndarray, n_threads: int, flags: ndarray
) -> None: ...
