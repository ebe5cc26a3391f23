"""Splits the change in an ensemble's votes, from a baseline to a row, among the features.

A member is read as a quadratic cost for each class, which LDA and QDA are and kNN is near to. The change in class
k's log odds against its rivals is then a sum of one term for each of the member's inputs, and the change in its vote
is split as those terms are.
"""

from typing import NamedTuple

import numpy as np

from rpe._core.common.loops import PACK
from rpe._core.common.matrix import Matrix
from rpe._core.ensemble.slopes import vote_slopes
from rpe._ensemble.members import Ballot, Quadratics
from rpe._ensemble.projections import Projections
from rpe._parallel import check_flags, new_flags
from rpe._scoring.explanation import as_outputs

#: The most values in one of the arrays below, unless that is too few rows to pay for reading the baseline again.
CHUNK_VALUES, LEAST_CHUNK = 2**18, 4


class Slopes(NamedTuple):
    """The parts of an ensemble that its slopes are found from."""

    projections: Projections
    ballot: Ballot
    quadratics: Quadratics
    n_members: int
    n_classes: int

    def _of_members(self, rows: np.ndarray, class_factors: np.ndarray) -> np.ndarray:
        """[row, class, pack, d, lane], for rows of which the first is the baseline."""
        n_packs, X, flags = self.projections.n_packs, Matrix(rows), new_flags()
        votes = np.empty((len(rows), n_packs, self.n_classes, PACK))
        self.ballot.voters.member_votes(X, votes, flags)
        check_flags(flags)
        present = np.arange(n_packs * PACK).reshape(n_packs, 1, PACK) < self.n_members
        return vote_slopes(
            self.projections.projector.project(X, 0, n_packs),
            votes,
            **{name: np.ascontiguousarray(each) for name, each in self.quadratics._asdict().items()},
            factors=present * (class_factors[:, None] / self.n_members),
        )

    def of_shares(
        self, rows: np.ndarray, baseline: np.ndarray, class_factors: np.ndarray, toward: np.ndarray | None = None
    ) -> np.ndarray:
        """The slopes[row, output, feature] of the vote shares, each times its class's factor."""
        size, n_features = max(LEAST_CHUNK, CHUNK_VALUES // self.quadratics.means.size), rows.shape[1]
        by_chunk = []
        for chunk in (slice(first, first + size) for first in range(0, len(rows), size)):
            by_class = self._of_members(np.concatenate([baseline, rows[chunk]]), class_factors)
            slopes = as_outputs(by_class, None if toward is None else toward[chunk])
            by_chunk.append(self.projections.carry_back(slopes, n_features))
        return np.concatenate(by_chunk)
