"""The base classifiers: all that fitting needs to know of each."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rpe._core.common.loops import PACK
from rpe._ensemble.members import GaussianMembers, Members, NeighborMembers
from rpe._scoring.record import aligned_empty


@dataclass(frozen=True)
class Sizes:
    """What the size of a member depends on."""

    d: int
    n_dense: int  # the features of a dense projection, or 0 for axes
    class_starts: np.ndarray  # of the rows that a block keeps
    use_float64: bool

    @property
    def n_classes(self) -> int:
        return len(self.class_starts) - 1


class Base:
    name: ClassVar[str]  # as callers and the kernels spell it
    title: ClassVar[str]  # as reports spell it
    default_estimate: ClassVar[str]
    compiled: ClassVar[bool] = True
    #: Whether it votes among a row's nearest: it then chooses k, depends on units and stores projected rows.
    uses_neighbors: ClassVar[bool] = False

    def member_bytes(self, sizes: Sizes) -> int:
        """Roughly, without the projection."""
        return 0

    def n_covariances(self, n_classes: int) -> int:
        """The covariance matrices that a thread's scratch holds for each candidate."""
        return 3

    def empty_members(self, sizes: Sizes, ks: np.ndarray, class_weights: np.ndarray) -> tuple[Members, dict[str, Any]]:
        """Members for the packs of ks[pack, lane], and their arrays as the arguments that `fit_members` fills."""
        raise NotImplementedError


def _by_pack(array: np.ndarray) -> np.ndarray:
    return array.reshape(len(array), -1)


class _Gaussian(Base):
    pooled: ClassVar[bool]

    def empty_members(self, sizes: Sizes, ks: np.ndarray, class_weights: np.ndarray) -> tuple[Members, dict[str, Any]]:
        n_packs, K, d = len(ks), sizes.n_classes, sizes.d
        means = aligned_empty((n_packs, K, d, PACK), np.float64)
        factors = aligned_empty((n_packs, 1 if self.pooled else K, d * (d + 1) // 2, PACK), np.float64)
        offsets = aligned_empty((n_packs, K, PACK), np.float64)
        outputs = {"means": _by_pack(means), "factors": _by_pack(factors), "offsets": _by_pack(offsets)}
        return GaussianMembers(means=means, factors=factors, offsets=offsets), outputs


class Lda(_Gaussian):
    name, title, default_estimate = "lda", "LDA", "resubstitution"
    pooled = True

    def member_bytes(self, sizes: Sizes) -> int:
        K, d = sizes.n_classes, sizes.d
        return 8 * min(K - 1, d) * sizes.n_dense + 12 * d * d + 8 * K * d


class Qda(_Gaussian):
    name, title, default_estimate = "qda", "QDA", "loo"
    pooled = False

    def member_bytes(self, sizes: Sizes) -> int:
        return 4 * sizes.n_classes * sizes.d * (sizes.d + 3)

    def n_covariances(self, n_classes: int) -> int:
        return n_classes


class Knn(Base):
    name, title, default_estimate = "knn", "kNN", "loo"
    uses_neighbors = True

    def member_bytes(self, sizes: Sizes) -> int:
        return 8 * sizes.d * int(sizes.class_starts[-1])

    def empty_members(self, sizes: Sizes, ks: np.ndarray, class_weights: np.ndarray) -> tuple[Members, dict[str, Any]]:
        shape = len(ks), sizes.d, int(sizes.class_starts[-1]), PACK
        points = aligned_empty(shape, np.float64 if sizes.use_float64 else np.float32)
        members = NeighborMembers(points=points, ks=ks, starts=sizes.class_starts, class_weights=class_weights)
        return members, {"points": _by_pack(points).view(np.uint8)}


@dataclass(frozen=True)
class Foreign(Base):
    """Any scikit-learn classifier. `foreign.ForeignBlocks` fits it."""

    name, title, default_estimate = "foreign", "scikit-learn", "split"
    compiled = False

    estimator: Any


BASES: dict[str, Base] = {base.name: base for base in (Lda(), Qda(), Knn())}
