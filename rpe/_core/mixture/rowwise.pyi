import numpy as np

def rescaled(rows: np.ndarray, limit: float, unit: float) -> np.ndarray: ...
def unit_roots(rows: np.ndarray) -> np.ndarray: ...

class LinearScorer:
    def __init__(
        self,
        coefficients: np.ndarray,
        *,
        intercept: np.ndarray,
        columns: np.ndarray | None,
        weight: float,
        limit: float,
    ) -> None: ...
    def score(self, rows: np.ndarray) -> np.ndarray: ...
