"""Draws axis projections mostly from the columns that tell the classes apart on their own."""

from dataclasses import dataclass

import numpy as np

from rpe._core.ensemble.screening import separation
from rpe._training.data import Training
from rpe._training.splits import LEFT_OUT, Subsample, edges

#: Only this many of the best columns are ranked, and the rest share the weight of the ranks that follow. More would
#: cost a longer sort, to order columns that are seldom drawn.
MOST_RANKED = 1000


@dataclass(frozen=True)
class Screening:
    """The column of rank r is drawn with weight (r + offset) ** -power. X must be dense."""

    offset: float
    power: float
    by_spread: bool = False  # classes may differ in variance as well as in mean

    def _weights(self, scores: np.ndarray) -> np.ndarray:
        p = len(scores)
        by_rank = (np.arange(p, dtype=float) + self.offset) ** -self.power
        cutoff = np.partition(scores, p - MOST_RANKED)[p - MOST_RANKED] if p > MOST_RANKED else scores.min()
        best = np.flatnonzero(scores > cutoff)
        weights = np.full(p, by_rank[len(best) :].mean())
        weights[best[np.argsort(-scores[best], kind="stable")]] = by_rank[: len(best)]
        return weights

    def cumulative(self, data: Training, subsample: Subsample, n_blocks: int) -> np.ndarray:
        """Of each fixed fold's weights, which see no row that the fold leaves out."""
        bags, scaling, by_fold = subsample.bags(), data.scaling(standardize=True), []
        for fold in range(min(subsample.period, n_blocks)):
            rows = subsample.order[bags.roles(fold)[subsample.order] != LEFT_OUT]
            scores = separation(
                data.X,
                rows=rows,
                starts=edges(np.bincount(data.y[rows])),
                centre=scaling.centre,
                scale=scaling.scale,
                by_spread=self.by_spread,
            )
            by_fold.append(self._weights(scores))
        return np.cumsum(by_fold, axis=1)
