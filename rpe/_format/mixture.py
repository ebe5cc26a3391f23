"""The saved form of the self-tuning classifier's mixture, and of its parts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rpe._core.common.loops import PANEL
from rpe._format.ensemble import read_ensemble, write_ensemble
from rpe._format.fields import BIG, NARROW, Fields, State, require
from rpe._format.novelty import read_novelty, write_novelty
from rpe._format.views import read_view, write_view
from rpe._limits import require_memory
from rpe._models.ensemble.members import ForeignMembers
from rpe._models.mixture.format1 import OwnRowsKernelRidge
from rpe._models.mixture.kernel_ridge import KernelRidge
from rpe._models.mixture.mixture import Mixture
from rpe._models.mixture.parts import EnsemblePart, LinearPart, Part
from rpe._models.mixture.rows import KeptColumns, StoredRows
from rpe._models.mixture.views.view import View
from rpe._models.panels import count_panels


class Setting(NamedTuple):
    """What a part's fields must agree with."""

    view: View
    width: int
    n_classes: int
    rows: StoredRows | None


def _read_ensemble(fields: Fields, setting: Setting) -> Part:
    ensemble = read_ensemble(fields, setting.width, setting.n_classes)
    require(not isinstance(ensemble.members, ForeignMembers), "a mixture cannot hold scikit-learn classifiers")
    return EnsemblePart(view=setting.view, weight=fields.number("weight", 0, BIG), ensemble=ensemble)


def _write_ensemble(part: EnsemblePart) -> State:
    return {"weight": part.weight, **write_ensemble(part.ensemble)}


def _read_linear(fields: Fields, setting: Setting) -> Part:
    columns = fields.array("columns", "i8", (None,), 0, setting.width - 1) if "columns" in fields else None
    width = setting.width if columns is None else len(columns)
    return LinearPart(
        view=setting.view,
        weight=fields.number("weight", 0, BIG),
        coefficients=fields.array("coefficients", "f8", (setting.n_classes, width)),
        intercept=fields.array("intercept", "f8", (setting.n_classes,)),
        columns=columns,
    )


def _write_linear(part: LinearPart) -> State:
    state = {"weight": part.weight, "coefficients": part.coefficients, "intercept": part.intercept}
    return state if part.columns is None else state | {"columns": part.columns}


def _read_discriminants(fields: Fields, n_classes: int, n_rows: int | None) -> dict[str, Any]:
    gammas = fields.array("gammas", "f8", (None,), 0)
    return {
        "gammas": gammas,
        "weights": fields.array("weights", "f8", gammas.shape, 0, BIG),
        "coefficients": fields.array("coefficients", "f8", (len(gammas), n_classes, n_rows), -BIG, BIG),
        "intercepts": fields.array("intercepts", "f8", (len(gammas), n_classes), -BIG, BIG),
    }


def _write_discriminants(part: KernelRidge | OwnRowsKernelRidge) -> State:
    return dict(gammas=part.gammas, weights=part.weights, coefficients=part.coefficients, intercepts=part.intercepts)


def _read_kernels(fields: Fields, setting: Setting) -> Part:
    require(setting.rows, "kernels need 'rows'")
    assert setting.rows is not None
    n_rows = len(setting.rows.values)
    require_memory(12 * n_rows * setting.width, "Its rows grow when they are viewed.", "This model")
    discriminants = _read_discriminants(fields, setting.n_classes, n_rows)
    return KernelRidge(view=setting.view, rows=setting.rows, **discriminants)


def _read_kernels_with_rows(fields: Fields, setting: Setting) -> Part:
    discriminants, p = _read_discriminants(fields, setting.n_classes, None), setting.width
    n_panels = count_panels(discriminants["coefficients"].shape[2])
    return OwnRowsKernelRidge(
        view=setting.view,
        weight=fields.number("weight", 0, BIG),
        centre=fields.array("centre", "f8", (p,), -BIG, BIG),
        scale=fields.array("scale", "f8", (p,), 0),
        panels=fields.array("rows", "f8", (n_panels, p, PANEL), -BIG, BIG),
        **discriminants,
    )


def _write_kernels_with_rows(part: OwnRowsKernelRidge) -> State:
    own = {"weight": part.weight, "centre": part.centre, "scale": part.scale, "rows": part.panels}
    return own | _write_discriminants(part)


class PartKind(NamedTuple):
    record: type[Part]
    read: Callable[[Fields, Setting], Part]
    write: Callable[[Any], State]


PARTS = {
    "ensemble": PartKind(EnsemblePart, _read_ensemble, _write_ensemble),
    "linear": PartKind(LinearPart, _read_linear, _write_linear),
    "kernels": PartKind(KernelRidge, _read_kernels, _write_discriminants),
    "kernels with rows": PartKind(OwnRowsKernelRidge, _read_kernels_with_rows, _write_kernels_with_rows),
}


def _read_parts(fields: Fields, n_features: int, n_kept: int, n_classes: int, rows: StoredRows | None) -> list[Part]:
    """Those of one view."""
    view, parts = read_view(fields, n_kept), []
    setting = Setting(view, n_features if view.reads_every_column else view.width(n_kept), n_classes, rows)
    for each in fields.children("parts"):
        kind = each.choice("kind", PARTS)
        require(kind == "ensemble" or not view.reads_every_column, f"{kind} cannot take the view 'all'")
        parts.append(PARTS[kind].read(each, setting))
    return parts


def _write_part(part: Part) -> State:
    name = next(name for name, kind in PARTS.items() if type(part) is kind.record)
    return {"kind": name, **PARTS[name].write(part)}


def _read_rows(fields: Fields, kept: KeptColumns, n_kept: int, n_classes: int) -> StoredRows:
    values = fields.array("rows", NARROW, (None, n_kept), -1 / kept.unit, 1 / kept.unit)
    return StoredRows(values, fields.array("labels", "i8", (len(values),), 0, n_classes - 1), kept)


def read_mixture(fields: Fields, n_features: int, n_classes: int) -> Mixture:
    columns = fields.array("columns", "i8", (None,), 0, n_features - 1) if "columns" in fields else None
    kept = KeptColumns(columns, fields.number("unit", 5e-324, 2.0**1000))
    n_kept = kept.count(n_features)
    rows = _read_rows(fields, kept, n_kept, n_classes) if "rows" in fields else None
    mean = fields.array("mean", "f8", (n_kept,), -1, 1) if "mean" in fields else rows.mean if rows else None
    parts = [
        part for view in fields.children("views") for part in _read_parts(view, n_features, n_kept, n_classes, rows)
    ]
    of_format_1 = any(isinstance(part, OwnRowsKernelRidge) or part.view.reads_every_column for part in parts)
    require(mean is None or not of_format_1, "a part of format 1 is in a later mixture")
    return Mixture(
        n_features=n_features,
        n_classes=n_classes,
        kept=kept,
        parts=tuple(parts),
        intercept=fields.array("intercept", "f8", (n_classes,), -BIG, BIG),
        sharpness=fields.number("sharpness", 0, 1e12),
        rows=rows,
        mean=mean,
        novelty=read_novelty(fields.child("novelty"), n_kept, n_classes, rows) if "novelty" in fields else None,
    )


def write_mixture(mixture: Mixture) -> State:
    rows, mean = mixture.rows, mixture.mean
    state = {
        "columns": mixture.kept.columns,
        "unit": mixture.kept.unit,
        "rows": rows and rows.values,
        "labels": rows and rows.labels,
        "mean": None if rows and mean is not None and np.array_equal(mean, rows.mean) else mean,
        "intercept": mixture.intercept,
        "sharpness": mixture.sharpness,
        "views": [write_view(view) | {"parts": list(map(_write_part, parts))} for view, parts in mixture.by_view],
        "novelty": mixture.novelty and write_novelty(mixture.novelty),
    }
    return {name: value for name, value in state.items() if value is not None}
