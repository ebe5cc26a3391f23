"""The scores of held-out training rows, among which a new row's score is ranked."""

from dataclasses import dataclass

import numpy as np

from rpe._models.record import Record, cached_property

#: Scores that differ by less than this are tied, so that rounding does not decide a rank.
TIE = 1e-9


@dataclass(frozen=True, eq=False)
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
