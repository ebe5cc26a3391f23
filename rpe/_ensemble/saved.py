"""The saved form of an ensemble."""

from collections.abc import Callable
from functools import partial

from rpe._core.common.loops import PACK
from rpe._ensemble.members import ForeignMembers, GaussianMembers, Members, NeighborMembers
from rpe._ensemble.model import Ensemble
from rpe._ensemble.projections import AxisProjections, DenseProjections, Projections
from rpe._scoring.fields import Fields, State
from rpe._scoring.packs import count_packs


def _read_projections(fields: Fields, n_packs: int, p: int) -> Projections:
    if "features" in fields:
        features = fields.array("features", "i8", (n_packs, None, PACK), 0, p - 1)
        centre, scale = fields.array("centre", "f8", features.shape), fields.array("scale", "f8", features.shape, 0)
        return AxisProjections(centre=centre, scale=scale, features=features)
    matrices = fields.array("projections", "f4", (n_packs, None, p, PACK))
    centre, scale = fields.array("centre", "f8", (p,)), fields.array("scale", "f8", (p,), 0)
    return DenseProjections(centre=centre, scale=scale, matrices=matrices)


def _write_projections(projections: Projections) -> State:
    name = "features" if isinstance(projections, AxisProjections) else "projections"
    return {name: projections.array, "centre": projections.centre, "scale": projections.scale}


def _read_gaussians(fields: Fields, n_members: int, d: int, n_classes: int, *, pooled: bool) -> Members:
    n_packs, n_covariances = count_packs(n_members), 1 if pooled else n_classes
    return GaussianMembers(
        means=fields.array("means", "f8", (n_packs, n_classes, d, PACK)),
        factors=fields.array("factors", "f8", (n_packs, n_covariances, d * (d + 1) // 2, PACK)),
        offsets=fields.array("offsets", "f8", (n_packs, n_classes, PACK)),
    )


def _read_neighbors(fields: Fields, n_members: int, d: int, n_classes: int) -> Members:
    points = fields.array("points", "f4 f8", (count_packs(n_members), d, None, PACK), -1e15, 1e15)
    return NeighborMembers(
        points=points,
        ks=fields.array("ks", "i4", (len(points), PACK), 1, points.shape[2]),
        starts=fields.starts("starts", n_classes, points.shape[2]),
        class_weights=fields.array("class_weights", "f8", (n_classes,), 0, 1),
    )


def _read_foreign(fields: Fields, n_members: int, d: int, n_classes: int) -> Members:
    return ForeignMembers(fields.estimators("estimators", n_members))


#: reader(fields, n_members, d, n_classes)
BASES: dict[str, Callable[[Fields, int, int, int], Members]] = {
    "lda": partial(_read_gaussians, pooled=True),
    "qda": partial(_read_gaussians, pooled=False),
    "knn": _read_neighbors,
    "foreign": _read_foreign,
}


def _write_members(members: Members) -> State:
    match members:
        case GaussianMembers(means, factors, offsets):
            return {"base": "lda" if members.pooled else "qda", "means": means, "factors": factors, "offsets": offsets}
        case NeighborMembers(points, ks, starts, class_weights):
            return {"base": "knn", "points": points, "ks": ks, "starts": starts, "class_weights": class_weights}
        case ForeignMembers(estimators):
            return {"base": "foreign", "estimators": estimators}
    raise TypeError(f"{type(members).__name__} has no saved form.")


def read_ensemble(fields: Fields, n_features: int, n_classes: int) -> Ensemble:
    read_members, n_members = BASES[fields.choice("base", BASES)], fields.integer("n_members", 1)
    projections = _read_projections(fields, count_packs(n_members), n_features)
    return Ensemble(
        n_features=n_features,
        n_classes=n_classes,
        projections=projections,
        members=read_members(fields, n_members, projections.d, n_classes),
        n_members=n_members,
        soft=fields.raw("soft", bool),
        alpha=fields.array("alpha", "f8", (n_classes,), 0, 1),
        sharpness=fields.number("sharpness", 0, 1e12),
        mean=fields.array("mean", "f8", projections.columns(n_features).shape) if "mean" in fields else None,
    )


def write_ensemble(ensemble: Ensemble) -> State:
    return {
        "n_members": ensemble.n_members,
        "soft": ensemble.soft,
        **_write_projections(ensemble.projections),
        **_write_members(ensemble.members),
        "alpha": ensemble.alpha,
        "sharpness": ensemble.sharpness,
        **({} if ensemble.mean is None else {"mean": ensemble.mean}),
    }
