"""Average precision: the area under one class's precision-recall curve.

All folds are ranked together. Within a fold there may be only one or two rows of a rare class, and the average
precision of so few is far above chance even for random scores.
"""

import numpy as np


class AveragePrecision:
    """The measure as a function of the entries' weights. The scores are sorted once."""

    def __init__(self, scores: np.ndarray, positive: np.ndarray) -> None:
        self.order = np.argsort(-scores, kind="stable")
        self.positives = np.flatnonzero(positive[self.order])
        # A threshold cannot separate tied scores, so each positive's precision is taken at the last of its ties.
        falling = -scores[self.order]
        self.last_tie = np.searchsorted(falling, falling[self.positives], side="right") - 1
        self.last_positive_tie = np.searchsorted(self.positives, self.last_tie, side="right") - 1

    def __call__(self, weights: np.ndarray) -> float:
        ranked = weights[self.order]
        of_positives = ranked[self.positives]
        found, called = np.cumsum(of_positives)[self.last_positive_tie], np.cumsum(ranked)[self.last_tie]
        precisions = np.divide(found, called, out=np.zeros(len(found)), where=called > 0)
        return float(np.minimum((precisions * of_positives).sum() / of_positives.sum(), 1))
