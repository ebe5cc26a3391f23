"""The vote of an ensemble's members, and the probabilities that come of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rpe._core.common.loops import PANEL
from rpe._models.averaged import foreign_votes
from rpe._models.ensemble.members import Ballot, ForeignMembers, Members
from rpe._models.ensemble.projections import Projections
from rpe._models.panels import count_panels
from rpe._models.scorer import Scorer, score_rows, softmax
from rpe._tables.table import Data


def vote_logits(shares: np.ndarray, alpha: np.ndarray, sharpness: float) -> np.ndarray:
    """sharpness * alpha_r * v_r. Two classes use the equal form in v_0 - threshold, whose sign is exact."""
    if shares.shape[1] > 2:
        return shares * (sharpness * alpha)
    logits = np.zeros(shares.shape)
    logits[:, 0] = (shares[:, 0] - alpha[1]) * sharpness
    return logits


@dataclass(frozen=True, eq=False)
class Ensemble(Scorer):
    description = "ensemble"

    projections: Projections
    members: Members
    n_members: int
    soft: bool  # members vote with their probabilities
    alpha: np.ndarray
    sharpness: float

    @cached_property
    def ballot(self) -> Ballot:
        return self.members.ballot(self.projections, self.n_members, self.soft)

    def prepare(self) -> None:
        if not isinstance(self.members, ForeignMembers):
            _ = self.ballot

    def first(self, n_members: int) -> "Ensemble":
        """The ensemble of the first members alone, with the same alpha."""
        n_panels = count_panels(n_members)
        projections, members = self.projections.first_panels(n_panels), self.members.first_panels(n_panels)
        return replace(self, projections=projections, members=members, n_members=n_members)

    def shares(self, X: Data, n_jobs: int | None) -> np.ndarray:
        if not isinstance(self.members, ForeignMembers):
            return score_rows(self.ballot.voters.score, X, self.n_classes, self.ballot.cost, n_jobs)
        total = np.zeros((X.shape[0], self.n_classes))
        for panel in range(self.projections.n_panels):
            projected = np.ascontiguousarray(self.projections.project(X, panel))
            for member, Z in zip(self.members.estimators[panel * PANEL : self.n_members], projected):
                total += foreign_votes(member, Z, self.n_classes, self.soft)
        return total / self.n_members

    def scores(self, X: Data, n_jobs: int | None) -> np.ndarray:
        return vote_logits(self.shares(X, n_jobs), self.alpha, self.sharpness)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores)
