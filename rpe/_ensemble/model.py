"""The vote of an ensemble's members, and the probabilities that come of it."""

from dataclasses import replace

import numpy as np

from rpe._averaging.averaged.model import foreign_votes
from rpe._core.common.loops import PACK
from rpe._ensemble.members import Ballot, ForeignMembers, Members
from rpe._ensemble.projections import Projections
from rpe._ensemble.slopes import Slopes
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data
from rpe._scoring.explanation import as_outputs, settle
from rpe._scoring.packs import count_packs
from rpe._scoring.record import cached_property
from rpe._scoring.scorer import Scorer, by_chunks, score_rows

#: Rows are explained in chunks of about this many values.
CHUNK_VALUES = 2**19


def vote_logits(shares: np.ndarray, alpha: np.ndarray, sharpness: float) -> np.ndarray:
    """sharpness * alpha_r * v_r. Two classes use the equal form in v_0 - threshold, whose sign is exact."""
    if shares.shape[1] > 2:
        return shares * (sharpness * alpha)
    logits = np.zeros(shares.shape)
    logits[:, 0] = (shares[:, 0] - alpha[1]) * sharpness
    return logits


class Ensemble(Scorer):
    description = "ensemble"
    gives_logits = True

    projections: Projections
    members: Members
    n_members: int
    soft: bool  # members vote with their probabilities
    alpha: np.ndarray
    sharpness: float
    mean: np.ndarray | None = None  # of the training rows, in the columns that members see; `explain` starts there

    @cached_property
    def ballot(self) -> Ballot:
        return self.members.ballot(self.projections, self.n_members, self.soft)

    def prepare(self) -> None:
        if not isinstance(self.members, ForeignMembers):
            _ = self.ballot

    def first(self, n_members: int) -> "Ensemble":
        """The ensemble of the first members alone, with the same alpha."""
        n_packs = count_packs(n_members)
        projections, members = self.projections.first_packs(n_packs), self.members.first_packs(n_packs)
        return replace(self, projections=projections, members=members, n_members=n_members, mean=None)

    def shares(self, X: Data, n_jobs: int | None) -> np.ndarray:
        if not isinstance(self.members, ForeignMembers):
            return score_rows(self.ballot.voters.score, X, self.n_classes, self.ballot.cost, n_jobs)
        total = np.zeros((X.shape[0], self.n_classes))
        for pack in range(self.projections.n_packs):
            projected = np.ascontiguousarray(self.projections.project(X, pack))
            for member, Z in zip(self.members.estimators[pack * PACK : self.n_members], projected):
                total += foreign_votes(member, Z, self.n_classes, self.soft)
        return total / self.n_members

    def scores(self, X: Data, n_jobs: int | None) -> np.ndarray:
        return vote_logits(self.shares(X, n_jobs), self.alpha, self.sharpness)

    @cached_property
    def slopes(self) -> Slopes:
        with np.errstate(all="ignore"):
            return Slopes(self.projections, self.ballot, self.members.quadratics(), self.n_members, self.n_classes)

    @cached_property
    def _baseline(self) -> np.ndarray:
        if isinstance(self.members, ForeignMembers):
            raise ValueError("explain needs a compiled base, 'lda', 'qda' or 'knn', and not a scikit-learn classifier.")
        if self.mean is None:
            raise ValueError("This model was saved without the training mean, which explain needs. Fit it again.")
        baseline = np.zeros((1, self.n_features))
        baseline[0, self.projections.columns(self.n_features)] = self.mean
        return baseline

    @cached_property
    def base_values(self) -> np.ndarray:
        return as_outputs(self.scores(self._baseline, n_jobs=1))[0]

    def _attribute_chunk(self, X: Data) -> np.ndarray:
        rows = X.toarray(order="C") if is_sparse(X) else X
        # Two shares sum to 1, so the log odds move by half of the change in their difference.
        factors = self.sharpness * (np.full(2, 0.5) if self.n_classes == 2 else self.alpha)
        with np.errstate(all="ignore"):
            moves = rows - self._baseline
            values = self.slopes.of_shares(rows, self._baseline, factors) * moves[:, None]
            return settle(values, as_outputs(self.scores(rows, n_jobs=1)) - self.base_values, moves != 0)

    def attribute(self, X: Data, n_jobs: int | None) -> np.ndarray:
        shape = len(self.base_values), self.n_features
        size = max(1, min(96, CHUNK_VALUES // (shape[0] * shape[1])))
        return by_chunks(self._attribute_chunk, X, shape, size, 20 * self.ballot.cost, n_jobs)
