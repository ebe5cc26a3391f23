"""Prediction sets: the classes that cannot be ruled out for a row.

This is conformal prediction class by class. A row's score for class k is -log P(k). It is ranked among the held-out
scores of k's own training rows, and k is ruled out if that p-value is at most 1 - coverage. No other class plays a
part, so the coverage holds for a rare class too, and whatever the class shares of the new rows are.

A row with less than full trust has less evidence than the held-out rows had, so their limits would rule its class out.
Its limits move toward ones that need no held-out scores. By Markov's inequality, at most a fraction a of class k's rows
have a probability for k under a times its prior. A row without any evidence thus keeps every class.
"""

import math
from itertools import pairwise
from numbers import Real

import numpy as np

from rpe._inputs.warning import warn
from rpe._preprocess.step import Trust
from rpe._scoring.fields import BIG, Fields, State, require
from rpe._scoring.record import Record
from rpe._uncertainty.ranks import TIE, Ranks, fit_ranks


def surprise(probabilities: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probabilities, 1e-300))


class Sets(Record):
    by_class: tuple[Ranks, ...]
    widens: bool = True  # for rows that are not fully trusted; models before format 4 do not

    def limits(self, coverage: float) -> np.ndarray:
        """The most `surprise` at which each class stays in a set. Infinity for a class with too few rows."""
        return np.array([ranks.highest_score_with_p_above(1 - coverage) for ranks in self.by_class])

    def members(self, probabilities: np.ndarray, coverage: float, trust: Trust | None) -> np.ndarray:
        """[row, class]: whether the class is in the row's set."""
        limits = self.limits(coverage)
        if trust is not None and self.widens:
            safe = -np.log(1 - coverage) - trust.log_priors
            limits = limits + (1 - trust.share) * np.maximum(safe - limits, 0)
        return surprise(probabilities) <= limits

    def checked_coverage(self, coverage: float, classes: np.ndarray) -> float:
        """The argument of `Model.predict_set`."""
        if not isinstance(coverage, Real) or not 0 < float(coverage) < 1:
            raise ValueError(f"coverage must be a number above 0 and below 1, such as 0.9. Got {coverage!r}.")
        coverage = float(coverage)
        limits = self.limits(coverage)
        if len(few := classes[np.isinf(limits)].tolist()):
            named = ", ".join(map(repr, few[:5])) + (f" and {len(few) - 5} more" if len(few) > 5 else "")
            needed = math.ceil(1 / (1 - coverage + TIE) - 1)
            warn(
                f"{'Class' if len(few) == 1 else 'Each of the classes'} {named} is in every set. To rule a class out "
                f"at a coverage of {coverage:g} takes {needed} training rows of it, or {needed} groups if there are "
                "groups. Ask for a lower coverage, or fit on more."
            )
        return coverage


def fit_sets(held_out: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Sets:
    """`held_out` has each row's probabilities from a fit that saw nothing of its group.

    Within a class, each group counts once.
    """
    by_class = []
    for k in range(held_out.shape[1]):
        own = np.flatnonzero(y == k)
        _, numbers, sizes = np.unique(groups[own], return_inverse=True, return_counts=True)
        by_class.append(fit_ranks(surprise(held_out[own, k]), 1 / sizes[numbers]))
    return Sets(tuple(by_class))


def read_sets(fields: Fields, n_classes: int) -> Sets:
    """The classes' scores lie end to end."""
    scores = fields.array("scores", "f8", (None,), 0)
    weights = fields.array("weights", "f8", scores.shape, 0, BIG)
    starts = fields.starts("starts", n_classes, len(scores))
    by_class = tuple(Ranks(scores[first:last], weights[first:last]) for first, last in pairwise(starts))
    require(all((np.diff(ranks.scores) >= 0).all() for ranks in by_class), "a class's 'scores' do not rise")
    return Sets(by_class, fields.raw("widens", bool))


def write_sets(sets: Sets) -> State:
    return {
        "scores": np.concatenate([ranks.scores for ranks in sets.by_class]),
        "weights": np.concatenate([ranks.weights for ranks in sets.by_class]),
        "starts": np.cumsum([0, *(len(ranks.scores) for ranks in sets.by_class)], dtype=np.int64),
        "widens": sets.widens,
    }
