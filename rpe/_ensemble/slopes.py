"""Splits the change in an ensemble's votes, from a baseline to a row, among the features.

A member is read as a quadratic cost for each class, which LDA and QDA are and kNN is near to. The change in class
k's log odds against its rivals is then a sum of one term for each of the member's inputs, and the change in its vote
is split as those terms are.
"""

from typing import NamedTuple

import numpy as np

from rpe._core.common.loops import PACK
from rpe._core.common.matrix import Matrix
from rpe._ensemble.members import Ballot, Quadratics
from rpe._ensemble.projections import Projections
from rpe._parallel import check_flags, new_flags
from rpe._scoring.explanation import as_outputs, secant

#: The most that a vote changes for each unit of log odds. A hard vote that flips on a small step says little of why.
STEEPEST = 2.0
#: The most values in one of the arrays below.
CHUNK_VALUES = 2**18


def _log_odds_slopes(quadratics: Quadratics, z: np.ndarray) -> np.ndarray:
    """[row, pack, class, d, lane], from z[row, pack, d, lane], whose first row is the baseline."""
    centred = z[:, :, None] - quadratics.means
    half_gradients = np.zeros(centred.shape)
    for b in range(z.shape[2]):
        half_gradients += quadratics.precisions[:, :, b] * centred[:, :, :, b, None]
    costs = (half_gradients * centred).sum(axis=3) + quadratics.offsets
    posteriors = np.exp((costs.min(axis=2, keepdims=True) - costs) / 2)
    posteriors /= posteriors.sum(axis=2, keepdims=True)
    cost_slopes = half_gradients[1:] + half_gradients[:1]  # exact for a quadratic
    weights = (posteriors[1:] + posteriors[:1] + 1e-6)[:, :, :, None]
    weighted = weights * cost_slopes
    rivals = (weighted.sum(axis=2, keepdims=True) - weighted) / (weights.sum(axis=2, keepdims=True) - weights)
    return (rivals - cost_slopes) / 2


class Slopes(NamedTuple):
    """The parts of an ensemble that its slopes are found from."""

    projections: Projections
    ballot: Ballot
    quadratics: Quadratics
    n_members: int
    n_classes: int

    def _of_members(self, rows: np.ndarray, class_factors: np.ndarray) -> np.ndarray:
        """[row, output, pack, d, lane], for rows of which the first is the baseline."""
        n_packs, X, flags = self.projections.n_packs, Matrix(rows), new_flags()
        votes = np.empty((len(rows), n_packs, self.n_classes, PACK))
        self.ballot.voters.member_votes(X, votes, flags)
        check_flags(flags)
        z = np.ascontiguousarray(self.projections.projector.project(X, 0, n_packs).transpose(2, 0, 1, 3))
        slopes = _log_odds_slopes(self.quadratics, z)
        log_odds_changes = (slopes * (z[1:] - z[:1])[:, :, None]).sum(axis=3)
        steepness = secant(votes[1:] - votes[:1], log_odds_changes, where_level=0).clip(-STEEPEST, STEEPEST)
        present = np.arange(n_packs * PACK).reshape(n_packs, 1, PACK) < self.n_members
        slopes *= (steepness * present * (class_factors[:, None] / self.n_members))[:, :, :, None]
        return np.nan_to_num(as_outputs(slopes.transpose(0, 2, 1, 3, 4)), posinf=0, neginf=0)

    def of_shares(self, rows: np.ndarray, baseline: np.ndarray, class_factors: np.ndarray) -> np.ndarray:
        """The slopes[row, output, feature] of the vote shares, each times its class's factor."""
        size, n_features = max(1, CHUNK_VALUES // self.quadratics.means.size), rows.shape[1]
        chunks = (np.concatenate([baseline, rows[first : first + size]]) for first in range(0, len(rows), size))
        by_member = (self._of_members(chunk, class_factors) for chunk in chunks)
        return np.concatenate([self.projections.carry_back(slopes, n_features) for slopes in by_member])
