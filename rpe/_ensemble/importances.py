"""Feature importances of an ensemble: the mean squared slope of its log odds, per standard deviation.

Whatever its base, a member is summarised by the class means m_r and covariances S_r of the rows that it
sees, with T their total covariance and W the mean S_r. To first order the slope of class r's log odds is

    inverse(T) (m_r - m) + inverse(T) (S_r - W) inverse(T) (z - m).

Slopes are carried back to the features and summed over members before they are squared, so that what a
random projection adds by chance cancels. The second term finds features that act through a spread or a
product. It is averaged over fixed random probes for z.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rpe._core.common.algebra import matmul
from rpe._core.common.loops import PACK
from rpe._ensemble.members import ClassMoments
from rpe._ensemble.model import Ensemble
from rpe._ensemble.projections import AxisProjections
from rpe._training.data import Training

#: The rows at which curved members' slopes are taken. More make the importances steadier, and slower.
N_PROBES = 48
#: Rough importances come from this many members and probes. The full ones would take longer than the fit.
FEW_MEMBERS, FEW_PROBES = 48, 8
#: Each feature has a slope for every class and probe. Features are taken in runs that have about this many in all.
RUN_VALUES = 2**19


class PackSlopes(NamedTuple):
    """One pack's slopes in its members' own coordinates, as factors that are far smaller than their product."""

    constant: np.ndarray  # [member, class, d, 1]
    bend: np.ndarray | None  # [member, class, d, d], or None if the classes share a covariance
    probes: np.ndarray  # [member, 1, d, probe]

    def expanded(self) -> np.ndarray:
        """[member and d, class and term]: the constant term, then the one that varies at each probe."""
        terms = self.constant if self.bend is None else np.concatenate([self.constant, self.bend @ self.probes], axis=3)
        n_members, _, d, _ = terms.shape
        return terms.transpose(0, 2, 1, 3).reshape(n_members * d, -1)


def _pack_moments(ensemble: Ensemble, data: Training | None) -> Iterator[ClassMoments]:
    for pack in range(ensemble.projections.n_packs):
        if data is None:
            yield ensemble.members.moments(pack)
        else:
            Z = np.ascontiguousarray(ensemble.projections.project(data.X, pack))
            yield ClassMoments.of([Z[:, data.y == k] for k in range(ensemble.n_classes)])


def _slopes(moments: ClassMoments, priors: np.ndarray, probes: np.ndarray, n_members: int) -> PackSlopes:
    """At probes[member, d, :]. The places after the first `n_members` hold no member, and get no slope."""
    means, covariances = moments
    offsets = means - np.einsum("k,mkd->md", priors, means)[:, None]
    within = (covariances * priors[:, None, None]).sum(axis=1)
    total = within + np.einsum("k,mka,mkb->mab", priors, offsets, offsets)
    spread = np.sqrt(np.einsum("maa->ma", total))
    units = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-150)
    units = units[:, :, None] * units[:, None, :]
    precision = np.linalg.pinv(total * units, 1e-10, hermitian=True) * units
    precision[n_members:] = 0
    weighted = precision[:, None] * np.sqrt(priors)[:, None, None]
    # The probes' features are independent and the data's are not, so bring their size back to the data's.
    pulled = precision @ probes
    size = np.maximum((pulled * probes).sum(axis=(1, 2)) / probes.shape[1], 1e-300)
    return PackSlopes(
        constant=weighted @ offsets[..., None],
        bend=weighted @ (covariances - within[:, None]) if covariances.shape[1] > 1 else None,
        probes=(pulled / np.sqrt(size)[:, None, None])[:, None],
    )


def _loadings(ensemble: Ensemble, pack: int, deviation: np.ndarray, used: np.ndarray, run: slice) -> Any:
    """One row for each member and dimension, applying to the features used[run] at unit deviation."""
    projections = ensemble.projections
    if isinstance(projections, AxisProjections):
        features = projections.array[pack].T.ravel()
        entries = projections.scale[pack].T.ravel() * deviation[features]
        where = np.arange(len(features)), np.searchsorted(used, features)
        return sparse.csc_array((entries, where), shape=(len(features), len(used)))[:, run]
    matrices = np.moveaxis(projections.array[pack], -1, 0)[..., run]
    return np.multiply(matrices, projections.scale[run] * deviation[run], order="C").reshape(PACK * projections.d, -1)


def _product(loadings: Any, other: np.ndarray) -> np.ndarray:
    """Not the BLAS's, which rounds differently on each number of threads."""
    return loadings @ other if sparse.issparse(loadings) else matmul(loadings, other)


def normalised(importances: np.ndarray) -> np.ndarray:
    return importances / importances.sum() if importances.any() else importances


def ensemble_importances(
    ensemble: Ensemble,
    deviation: np.ndarray,
    counts: np.ndarray,
    data: Training | None = None,
    n_probes: int = N_PROBES,
) -> np.ndarray:
    """`data` is needed only for a scikit-learn base, whose members do not show their moments."""
    projections = ensemble.projections
    axis = isinstance(projections, AxisProjections)
    used = np.unique(projections.array) if axis else np.arange(ensemble.n_features)
    probes = np.random.default_rng(0).standard_normal((len(used), n_probes))
    packs = []
    for pack, moments in enumerate(_pack_moments(ensemble, data)):
        seen = _product(_loadings(ensemble, pack, deviation, used, slice(None)), probes).reshape(PACK, -1, n_probes)
        packs.append(_slopes(moments, counts / counts.sum(), seen, ensemble.n_members - pack * PACK))
    importances = np.zeros(ensemble.n_features)
    run_length = max(1, RUN_VALUES // packs[0].expanded().shape[1])
    for first in range(0, len(used), run_length):
        run, total = slice(first, first + run_length), 0
        for pack, slopes in enumerate(packs):
            total += _product(_loadings(ensemble, pack, deviation, used, run).T, slopes.expanded())
        importances[used[run]] = np.square(total).sum(axis=1)
    return normalised(importances)


def rough_importances(ensemble: Ensemble, deviation: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Good for sums over many features."""
    return ensemble_importances(
        ensemble.first(min(FEW_MEMBERS, ensemble.n_members)), deviation, counts, None, FEW_PROBES
    )
