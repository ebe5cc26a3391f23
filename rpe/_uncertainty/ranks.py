"""The scores of held-out training rows, among which a new row's score is ranked."""

import numpy as np

from rpe._scoring.fields import BIG, Fields, State, require
from rpe._scoring.record import Record, cached_property

#: Scores that differ by less than this are tied, so that rounding does not decide a rank.
TIE = 1e-9
#: The most scores that are kept. More would make p-values finer than 0.001, and the file larger.
MOST_SCORES = 1000


class Ranks(Record):
    """A higher score is a worse fit. A group's rows weigh 1 together."""

    scores: np.ndarray  # increasing
    weights: np.ndarray

    @cached_property
    def _p_values(self) -> np.ndarray:
        """Of each of `scores`, and then of a score above them all."""
        tails = np.append(np.cumsum(self.weights[::-1])[::-1], 0)
        return (1 + tails) / (1 + tails[0])

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        """The conformal p-value: (1 + the weight of the scores that are at least as high) / (1 + all the weight)."""
        return self._p_values[self.scores.searchsorted(scores - TIE)]

    def highest_score_with_p_above(self, level: float) -> float:
        """Infinity if there are too few scores for any p-value to be as low as `level`."""
        n_above = int(np.count_nonzero(self._p_values > level + TIE))
        return np.inf if n_above > len(self.scores) else self.scores[max(n_above - 1, 0)] + TIE


def read_ranks(fields: Fields) -> Ranks:
    scores = fields.array("scores", "f8", (None,))
    require((np.diff(scores) >= 0).all(), "'scores' does not rise")
    return Ranks(scores, fields.array("weights", "f8", scores.shape, 0, BIG))


def write_ranks(ranks: Ranks) -> State:
    return {"scores": ranks.scores, "weights": ranks.weights}


def group_weights(groups: np.ndarray) -> np.ndarray:
    """Weights under which each group counts once. A lone group has no other to be like, so its rows count alone."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.ones(len(groups)) if len(sizes) == 1 else 1 / sizes[numbers]


def fit_ranks(scores: np.ndarray, weights: np.ndarray) -> Ranks:
    """Beyond MOST_SCORES, runs of about equal weight are merged into their highest, which can only raise a p-value."""
    order = np.argsort(scores, kind="stable")
    scores, weights = scores[order], weights[order]
    if len(scores) <= MOST_SCORES:
        return Ranks(scores, weights)
    before = np.cumsum(weights) - weights
    starts = np.unique(np.floor(before / weights.sum() * MOST_SCORES), return_index=True)[1]
    return Ranks(np.maximum.reduceat(scores, starts), np.add.reduceat(weights, starts))
