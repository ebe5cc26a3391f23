"""The fitted base classifiers of an ensemble, side by side in packs."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from rpe._core.common.loops import PACK
from rpe._core.ensemble.voting import Voters
from rpe._ensemble.projections import DenseProjections, Projections
from rpe._scoring.record import PackRecord, aligned_empty

#: Comparing one coordinate with a neighbour's, in multiply-adds of the same duration.
NEIGHBOR_COST = 5


class ClassMoments(NamedTuple):
    """Of the projected rows that one pack's members were fitted to."""

    means: np.ndarray  # [member, class, d]
    covariances: np.ndarray  # [member, class or 1, d, d]

    @classmethod
    def of(cls, by_class: list[np.ndarray]) -> "ClassMoments":
        """From each class's points[member, row, d]."""
        centred = [points - points.mean(axis=1, keepdims=True) for points in by_class]
        covariances = [points.transpose(0, 2, 1) @ points / points.shape[1] for points in centred]
        return cls(np.stack([points.mean(axis=1) for points in by_class], axis=1), np.stack(covariances, axis=1))


class Quadratics(NamedTuple):
    """Each class's cost, as (z - mean)' precision (z - mean) + offset."""

    means: np.ndarray  # [pack, class, d, lane]
    precisions: np.ndarray  # [pack, class or 1, d, d, lane]
    offsets: np.ndarray  # [pack, class, lane]


class Ballot(NamedTuple):
    voters: Voters
    cost: float  # multiply-adds a row


class Members(PackRecord):
    def ballot(self, projections: Projections, n_members: int, soft: bool) -> Ballot:
        """The kernel that collects these members' votes."""
        raise NotImplementedError

    def moments(self, pack: int) -> ClassMoments:
        raise NotImplementedError

    def quadratics(self) -> Quadratics:
        """Costs that give the members' votes, or nearly."""
        raise NotImplementedError


class GaussianMembers(Members):
    """LDA, which has one covariance, or QDA, which has one for each class."""

    means: np.ndarray  # [pack, class, d, lane]
    factors: np.ndarray  # [pack, covariance, packed, lane]: Cholesky factors, with reciprocals on the diagonal
    offsets: np.ndarray  # [pack, class, lane]: added to the squared Mahalanobis distance

    @property
    def pooled(self) -> bool:
        return self.factors.shape[1] == 1

    def by_pack(self) -> tuple[str, ...]:
        return ("means", "factors", "offsets")

    def ballot(self, projections: Projections, n_members: int, soft: bool) -> Ballot:
        n_contrasts = self.means.shape[1] - 1
        if self.pooled and isinstance(projections, DenseProjections) and n_contrasts <= projections.d // 2 + 1:
            contrasts, offsets = self._contrasts(projections)
            voters = Voters.contrasts(contrasts.projector, n_members=n_members, soft=soft, offsets=offsets)
            return Ballot(voters, contrasts.cost)
        voters = Voters.gaussian(
            projections.projector,
            n_members=n_members,
            soft=soft,
            means=self.means,
            factors=self.factors,
            offsets=self.offsets,
        )
        return Ballot(voters, projections.cost + self.factors.size + self.means.size)

    def _contrasts(self, projections: DenseProjections) -> tuple[DenseProjections, np.ndarray]:
        """LDA's costs differ by linear functions, so a member needs one vector for each class after the first."""
        n_packs, n_classes, d, _ = self.means.shape
        with np.errstate(all="ignore"):
            inverse = _unpack_inverse(self.factors[:, 0], d)
            whitened = np.einsum("pabl,pkbl->pkal", inverse, self.means - self.means[:, :1])
            directions = -2 * np.einsum("pabl,pkal->pkbl", inverse, whitened)
            at_first_mean = np.einsum("pkbl,pbl->pkl", directions, self.means[:, 0])
            offsets = self.offsets + (whitened**2).sum(axis=2) - at_first_mean
            matrices = aligned_empty((n_packs, n_classes - 1, *projections.matrices.shape[2:]), np.float64)
            np.einsum("pkbl,pbjl->pkjl", directions[:, 1:], projections.matrices, out=matrices)
        if not (np.isfinite(offsets).all() and np.isfinite(directions).all()):
            raise ValueError("Invalid model: the LDA parameters overflow.")
        return replace(projections, matrices=matrices), np.ascontiguousarray(offsets)

    def moments(self, pack: int) -> ClassMoments:
        d = self.means.shape[2]
        lower = np.zeros((PACK, self.factors.shape[1], d, d))
        lower[:, :, *np.tril_indices(d)] = np.moveaxis(self.factors[pack], -1, 0)
        diagonal = lower[:, :, range(d), range(d)]
        lower[:, :, range(d), range(d)] = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=diagonal != 0)
        return ClassMoments(np.moveaxis(self.means[pack], -1, 0), lower @ lower.transpose(0, 1, 3, 2))

    def quadratics(self) -> Quadratics:
        inverse = _unpack_inverse(self.factors, self.means.shape[2])
        return Quadratics(self.means, np.einsum("pkcal,pkcbl->pkabl", inverse, inverse), self.offsets)


def _unpack_inverse(factors: np.ndarray, d: int) -> np.ndarray:
    """inverse(L) as [..., d, d, lane], from packed factors[..., :, lane] with reciprocals on the diagonal."""
    inverse = np.zeros((*factors.shape[:-2], d, d, PACK))
    for a in range(d):
        row = factors[..., a * (a + 1) // 2 : (a + 1) * (a + 2) // 2, :]
        inverse[..., a, :, :] = -np.einsum("...bl,...bcl->...cl", row[..., :a, :], inverse[..., :a, :, :])
        inverse[..., a, a, :] = 1
        inverse[..., a, :, :] *= row[..., a : a + 1, :]
    return inverse


class NeighborMembers(Members):
    points: np.ndarray  # [pack, d, point, lane]: projected rows, sorted by class
    ks: np.ndarray  # [pack, lane]
    starts: np.ndarray  # of each class's points
    class_weights: np.ndarray

    def by_pack(self) -> tuple[str, ...]:
        return ("points", "ks")

    def ballot(self, projections: Projections, n_members: int, soft: bool) -> Ballot:
        voters = Voters.neighbors(
            projections.projector,
            n_members=n_members,
            soft=soft,
            points=self.points,
            ks=self.ks,
            starts=self.starts,
            weights=self.class_weights,
        )
        return Ballot(voters, projections.cost + NEIGHBOR_COST * self.points.size)

    def moments(self, pack: int) -> ClassMoments:
        return ClassMoments.of(np.split(self.points[pack].T.astype(float), self.starts[1:-1], axis=1))

    def quadratics(self) -> Quadratics:
        """A round Gaussian for each class, as kNN's distances are round, with a variance halfway to the common one."""
        by_class, d = np.split(self.points.astype(float), self.starts[1:-1], axis=2), self.points.shape[1]
        means = np.stack([points.mean(axis=2) for points in by_class], axis=1)
        variances = np.stack([points.var(axis=2).mean(axis=1) for points in by_class], axis=1)
        variances = (variances + variances.mean(axis=1, keepdims=True)) / 2
        variances += 1e-6 * means.var(axis=1).mean(axis=1, keepdims=True) + 1e-100
        priors = np.diff(self.starts) * self.class_weights + 1e-300
        precisions = np.eye(d)[:, :, None] / variances[:, :, None, None]
        return Quadratics(means, precisions, d * np.log(variances) - 2 * np.log(priors)[:, None])


class ForeignMembers(Members):
    """scikit-learn classifiers. They have no kernel and do not show their moments, and only pickle can save them."""

    estimators: list[Any]

    def first_packs(self, n_packs: int) -> Self:
        return replace(self, estimators=self.estimators[: n_packs * PACK])

    def followed_by(self, others: list[Self]) -> Self:
        return replace(self, estimators=[member for each in (self, *others) for member in each.estimators])
