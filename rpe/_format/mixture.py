"""The saved form of the self-tuning classifier's mixture."""

from rpe._core.common.loops import PANEL
from rpe._format.ensemble import read_ensemble, write_ensemble
from rpe._format.fields import Fields, State, require
from rpe._models.mixture.kernel_ridge import KernelRidge
from rpe._models.mixture.mixture import Mixture
from rpe._models.mixture.parts import EnsemblePart, Part
from rpe._models.mixture.views import Clipped, EveryColumn, KeptColumns, Raw, Root, Shape, Standardised, View
from rpe._models.panels import count_panels

BIG = 1e100


def _read_kernel_ridge(fields: Fields, view: View, weight: float, p: int, K: int) -> KernelRidge:
    require(not view.reads_every_column, "kernels cannot take the view 'all'")
    gammas = fields.array("gammas", "f8", (None,), 0)
    coefficients = fields.array("coefficients", "f8", (len(gammas), K, None), -BIG, BIG)
    return KernelRidge(
        view=view,
        weight=weight,
        centre=fields.array("centre", "f8", (p,), -BIG, BIG),
        scale=fields.array("scale", "f8", (p,), 0),
        panels=fields.array("rows", "f8", (count_panels(coefficients.shape[2]), p, PANEL), -BIG, BIG),
        gammas=gammas,
        weights=fields.array("weights", "f8", gammas.shape, 0, BIG),
        coefficients=coefficients,
        intercepts=fields.array("intercepts", "f8", (len(gammas), K), -BIG, BIG),
    )


def _read_part(fields: Fields, views: dict[str, View], n_features: int, n_kept: int, n_classes: int) -> Part:
    view, weight = views[fields.choice("view", views)], fields.number("weight", 0, BIG)
    rule, width = fields.child("rule"), n_features if view.reads_every_column else n_kept
    if rule.choice("kind", ("ensemble", "kernels")) == "kernels":
        return _read_kernel_ridge(rule, view, weight, width, n_classes)
    return EnsemblePart(view, weight, read_ensemble(rule, width, n_classes))


def _write_part(part: Part) -> State:
    match part:
        case EnsemblePart():
            rule = {"kind": "ensemble", **write_ensemble(part.ensemble)}
        case KernelRidge():
            rule = {"kind": "kernels", "centre": part.centre, "scale": part.scale, "rows": part.panels}
            rule |= {"gammas": part.gammas, "weights": part.weights}
            rule |= {"coefficients": part.coefficients, "intercepts": part.intercepts}
        case _:
            raise TypeError(f"{type(part).__name__} has no saved form.")
    return {"view": part.view.name, "weight": part.weight, "rule": rule}


def read_mixture(fields: Fields, n_features: int, n_classes: int) -> Mixture:
    columns = fields.array("columns", "i8", (None,), 0, n_features - 1)
    clipped = Clipped(*(fields.array(name, "f8", columns.shape, -1, 1) for name in ("lower", "upper")))
    views: dict[str, View] = {
        view.name: view for view in (EveryColumn(), Raw(), Standardised(), clipped, Root(), Shape())
    }
    return Mixture(
        n_features=n_features,
        n_classes=n_classes,
        kept=KeptColumns(columns, fields.number("unit", 5e-324, 2.0**1000)),
        clipped=clipped,
        parts=tuple(_read_part(each, views, n_features, len(columns), n_classes) for each in fields.children("parts")),
        intercept=fields.array("intercept", "f8", (n_classes,), -BIG, BIG),
        sharpness=fields.number("sharpness", 0, 1e12),
    )


def write_mixture(mixture: Mixture) -> State:
    return {
        "columns": mixture.kept.columns,
        "unit": mixture.kept.unit,
        "lower": mixture.clipped.lower,
        "upper": mixture.clipped.upper,
        "intercept": mixture.intercept,
        "sharpness": mixture.sharpness,
        "parts": [_write_part(part) for part in mixture.parts],
    }
