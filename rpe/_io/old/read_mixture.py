"""The saved form of a mixture that release 0.1.0 fitted."""

from rpe._auto import saved as mixture
from rpe._auto.parts.part import Part
from rpe._auto.views.saved import read_view
from rpe._core.common.loops import PACK
from rpe._io.old.mixture import EveryColumn, LegacyMixture, OwnRowsKernelRidge
from rpe._scoring.fields import BIG, Fields, require
from rpe._scoring.packs import count_packs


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


PARTS = {
    "ensemble": mixture.PARTS["ensemble"].read,
    "kernels with rows": _read_kernels,
}


def read_legacy(fields: Fields, n_features: int, n_classes: int) -> LegacyMixture:
    kept, parts = mixture.read_kept(fields, n_features), []
    n_kept = kept.count(n_features)
    for each in fields.children("views"):
        whole = each.raw("name", str) == "all"
        view = EveryColumn() if whole else read_view(each, n_kept)
        setting = mixture.Setting(view, n_features if whole else view.width(n_kept), n_classes, None)
        parts += [PARTS[part.choice("kind", PARTS)](part, setting) for part in each.children("parts")]
    calibration = mixture.read_calibration(fields, n_classes)
    return LegacyMixture(
        as_read=fields.state, n_features=n_features, n_classes=n_classes, kept=kept, parts=tuple(parts), **calibration
    )
