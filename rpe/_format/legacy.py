"""The saved form of a mixture that release 0.1.0 fitted."""

from rpe._core.common.loops import PACK
from rpe._format import mixture
from rpe._format.fields import BIG, Fields, State, require
from rpe._format.views import read_view, write_view
from rpe._models.legacy import EveryColumn, LegacyMixture, OwnRowsKernelRidge
from rpe._models.mixture.parts import Part
from rpe._models.mixture.views.view import View
from rpe._models.packs import count_packs


def _read_kernels(fields: Fields, setting: mixture.Setting) -> Part:
    require(not isinstance(setting.view, EveryColumn), "kernels cannot take the view 'all'")
    discriminants, p = mixture.read_discriminants(fields, setting.n_classes, None), setting.width
    n_packs = count_packs(discriminants["coefficients"].shape[2])
    return OwnRowsKernelRidge(
        view=setting.view,
        weight=fields.number("weight", 0, BIG),
        centre=fields.array("centre", "f8", (p,), -BIG, BIG),
        scale=fields.array("scale", "f8", (p,), 0),
        packs=fields.array("rows", "f8", (n_packs, p, PACK), -BIG, BIG),
        **discriminants,
    )


def _write_kernels(part: OwnRowsKernelRidge) -> State:
    own = {"weight": part.weight, "centre": part.centre, "scale": part.scale, "rows": part.packs}
    return own | mixture.write_discriminants(part)


PARTS = {
    "ensemble": mixture.PARTS["ensemble"],
    "kernels with rows": mixture.PartKind(OwnRowsKernelRidge, _read_kernels, _write_kernels),
}


def read_legacy(fields: Fields, n_features: int, n_classes: int) -> LegacyMixture:
    kept, parts = mixture.read_kept(fields, n_features), []
    n_kept = kept.count(n_features)
    for each in fields.children("views"):
        whole = each.raw("name", str) == "all"
        view = EveryColumn() if whole else read_view(each, n_kept)
        setting = mixture.Setting(view, n_features if whole else view.width(n_kept), n_classes, None)
        parts += mixture.read_parts(each, setting, PARTS)
    calibration = mixture.read_calibration(fields, n_classes)
    return LegacyMixture(n_features=n_features, n_classes=n_classes, kept=kept, parts=tuple(parts), **calibration)


def _write_view(view: View) -> State:
    return {"name": "all"} if isinstance(view, EveryColumn) else write_view(view)


def write_legacy(legacy: LegacyMixture) -> State:
    views = [_write_view(view) | mixture.write_parts(parts, PARTS) for view, parts in legacy.by_view]
    return mixture.write_sum(legacy) | {"views": views}
