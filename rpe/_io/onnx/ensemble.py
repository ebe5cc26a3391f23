"""An ensemble of LDA or QDA, as a graph."""

import numpy as np

from rpe._ensemble.members import GaussianMembers, NeighborMembers, _unpack_inverse
from rpe._ensemble.model import Ensemble
from rpe._ensemble.projections import AxisProjections
from rpe._io.onnx.graph import Tensor, concatenate, refusal
from rpe._scoring.packs import by_member
from rpe._scoring.scaling import FARTHEST


def scaled(values: Tensor, centre: np.ndarray, scale: np.ndarray) -> Tensor:
    return ((values - centre) * scale).clip(-FARTHEST, FARTHEST)


def _projected(ensemble: Ensemble, X: Tensor) -> Tensor:
    """[row, member, dimension]"""
    projections, n_members = ensemble.projections, ensemble.n_members
    array = by_member(projections.array, n_members)
    if isinstance(projections, AxisProjections):
        return scaled(X.take(array), by_member(projections.centre, n_members), by_member(projections.scale, n_members))
    matrix = array.reshape(-1, ensemble.n_features).T
    return (scaled(X, projections.centre, projections.scale) @ matrix).reshape(n_members, projections.d)


def _costs(members: GaussianMembers, projected: Tensor, n_members: int) -> Tensor:
    """[member, row, class]: twice the negative log posterior, up to a term that the classes share."""
    means, offsets = by_member(members.means, n_members), by_member(members.offsets, n_members)[:, None]
    whitening = by_member(_unpack_inverse(members.factors, means.shape[2]), n_members).swapaxes(2, 3)
    points = projected.transpose(1, 0, 2)
    if members.pooled:  # the squares cancel, and for a distant row they would swallow the rest
        whitened = (means - means[:, :1]) @ whitening[:, 0]
        directions = -2 * whitening[:, 0] @ whitened.swapaxes(1, 2)
        return (points - means[:, :1]) @ directions + (offsets + np.square(whitened).sum(axis=2)[:, None])
    distances = [((points - means[:, [k]]) @ whitening[:, k]).reduce("SumSquare") for k in range(means.shape[1])]
    return concatenate(distances) + offsets


def vote_shares(ensemble: Ensemble, X: Tensor) -> Tensor:
    if not isinstance(members := ensemble.members, GaussianMembers):
        base = "'knn'" if isinstance(members, NeighborMembers) else "a scikit-learn classifier"
        raise refusal(f"an ensemble whose base is {base}. It exports 'lda' and 'qda'")
    costs = _costs(members, _projected(ensemble, X), ensemble.n_members)
    excess = costs - costs.reduce("Min")
    supports = (-0.5 * excess).op("Exp") if ensemble.soft else (excess <= 0).cast(float)
    return (supports / supports.reduce("Sum")).reduce("Sum", 0, keepdims=False) / ensemble.n_members


def ensemble_logits(ensemble: Ensemble, X: Tensor) -> Tensor:
    """As `vote_logits`."""
    shares, alpha = vote_shares(ensemble, X), ensemble.alpha
    if ensemble.n_classes > 2:
        return shares * (ensemble.sharpness * alpha)
    return ((shares.slice(0, 1) - alpha[1]) * ensemble.sharpness).pad(0, 1)
