import numpy as np

def vote_slopes(
    z: np.ndarray,
    votes: np.ndarray,
    *,
    means: np.ndarray,
    precisions: np.ndarray,
    offsets: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray: ...
