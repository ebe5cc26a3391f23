"""A fitted forest. `_core/forest/trees.pyx` describes its nodes."""

from dataclasses import replace

import numpy as np

from rpe._core.forest.walks import Walker
from rpe._inputs.table import Data
from rpe._scoring.record import cached_property
from rpe._scoring.scorer import Scorer, score_rows

#: A step down a tree, in multiply-adds of the same duration.
STEP_COST = 100


class Forest(Scorer):
    description = "forest"

    nodes: np.ndarray
    thresholds: np.ndarray
    starts: np.ndarray  # of each tree's nodes
    priors: np.ndarray

    @property
    def n_members(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def walker(self) -> Walker:
        return Walker(self.nodes, self.thresholds, self.starts)

    @cached_property
    def _cost(self) -> float:
        return STEP_COST * self.n_members * np.log2(1 + len(self.nodes) / self.n_members)

    def first(self, n_members: int) -> "Forest":
        """The forest of the first trees alone."""
        starts = self.starts[: n_members + 1]
        return replace(self, nodes=self.nodes[: starts[-1]], thresholds=self.thresholds[: starts[-1]], starts=starts)

    def scores(self, X: Data, n_jobs: int | None) -> np.ndarray:
        """The shares of the trees that vote or, if all abstain, the classes' shares of the training rows."""
        votes = score_rows(self.walker.count_votes, X, self.n_classes, self._cost, n_jobs)
        votes[~votes.any(axis=1)] = self.priors
        return votes / votes.sum(axis=1, keepdims=True)

    def leaves(self, X: Data, n_jobs: int | None) -> np.ndarray:
        return score_rows(self.walker.find_leaves, X, self.n_members, self._cost, n_jobs).astype(np.int64)
