"""The saved form of held-out scores, and of the prediction sets that are made of them."""

from itertools import pairwise

import numpy as np

from rpe._format.fields import BIG, Fields, State, require
from rpe._models.ranks import Ranks
from rpe._models.sets import Sets


def read_ranks(fields: Fields) -> Ranks:
    scores = fields.array("scores", "f8", (None,))
    require((np.diff(scores) >= 0).all(), "'scores' does not rise")
    return Ranks(scores, fields.array("weights", "f8", scores.shape, 0, BIG))


def write_ranks(ranks: Ranks) -> State:
    return {"scores": ranks.scores, "weights": ranks.weights}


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
