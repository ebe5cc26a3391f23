"""The saved form of the self-tuning classifier's mixture, and of its parts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rpe._auto.model import Mixture
from rpe._auto.parts.kernel import KernelRidge, KernelSum, LandmarkKernels
from rpe._auto.parts.part import EnsemblePart, LinearPart, Part
from rpe._auto.rows import KeptColumns, StoredRows
from rpe._auto.views.saved import read_view, write_view
from rpe._auto.views.view import View
from rpe._ensemble.members import ForeignMembers
from rpe._ensemble.saved import read_ensemble, write_ensemble
from rpe._limits import require_memory
from rpe._scoring.fields import BIG, NARROW, Fields, State, narrowest, require, without_none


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
        coefficients=fields.floats("coefficients", (setting.n_classes, width), -np.inf, np.inf),
        intercept=fields.array("intercept", "f8", (setting.n_classes,)),
        columns=columns,
    )


def _write_linear(part: LinearPart) -> State:
    state = {"weight": part.weight, "coefficients": narrowest(part.coefficients), "intercept": part.intercept}
    return state if part.columns is None else state | {"columns": part.columns}


def read_discriminants(fields: Fields, n_classes: int, n_rows: int | None) -> dict[str, Any]:
    gammas = fields.array("gammas", "f8", (None,), 0)
    return {
        "gammas": gammas,
        "weights": fields.array("weights", "f8", gammas.shape, 0, BIG),
        "coefficients": fields.array("coefficients", "f8", (len(gammas), n_classes, n_rows), -BIG, BIG),
        "intercepts": fields.array("intercepts", "f8", (len(gammas), n_classes), -BIG, BIG),
    }


def write_discriminants(part: KernelSum) -> State:
    return dict(gammas=part.gammas, weights=part.weights, coefficients=part.coefficients, intercepts=part.intercepts)


def _read_kernels(fields: Fields, setting: Setting) -> Part:
    require(setting.rows, "kernels need 'rows'")
    assert setting.rows is not None
    n_rows = len(setting.rows.values)
    require_memory(12 * n_rows * setting.width, "Its rows grow when they are viewed.", "This model")
    discriminants = read_discriminants(fields, setting.n_classes, n_rows)
    return KernelRidge(view=setting.view, rows=setting.rows, **discriminants)


def _read_landmark_kernels(fields: Fields, setting: Setting) -> Part:
    landmarks = fields.array("landmarks", "u1", (None, setting.width))
    scale = fields.floats("scale", (setting.width,), 0, np.inf)
    require((scale[scale > 0] >= 1 / BIG).all(), "a 'scale' is too small")
    return LandmarkKernels(
        view=setting.view,
        centre=fields.floats("centre", (setting.width,), -BIG, BIG),
        scale=scale,
        landmarks=landmarks,
        **read_discriminants(fields, setting.n_classes, len(landmarks)),
    )


def _write_landmark_kernels(part: LandmarkKernels) -> State:
    scaling = {"centre": narrowest(part.centre), "scale": narrowest(part.scale)}
    return scaling | {"landmarks": part.landmarks} | write_discriminants(part)


class PartKind(NamedTuple):
    record: type[Part]
    read: Callable[[Fields, Setting], Part]
    write: Callable[[Any], State]


PARTS = {
    "ensemble": PartKind(EnsemblePart, _read_ensemble, _write_ensemble),
    "linear": PartKind(LinearPart, _read_linear, _write_linear),
    "kernels": PartKind(KernelRidge, _read_kernels, write_discriminants),
    "landmark kernels": PartKind(LandmarkKernels, _read_landmark_kernels, _write_landmark_kernels),
}


def _write_part(part: Part) -> State:
    name = next(name for name, kind in PARTS.items() if type(part) is kind.record)
    return {"kind": name, **PARTS[name].write(part)}


def read_kept(fields: Fields, n_features: int) -> KeptColumns:
    columns = fields.array("columns", "i8", (None,), 0, n_features - 1) if "columns" in fields else None
    return KeptColumns(columns, fields.number("unit", 5e-324, 2.0**1000))


def read_calibration(fields: Fields, n_classes: int) -> dict[str, Any]:
    intercept = fields.array("intercept", "f8", (n_classes,), -BIG, BIG)
    return {"intercept": intercept, "sharpness": fields.number("sharpness", 0, 1e12)}


def _read_rows(fields: Fields, kept: KeptColumns, n_kept: int, n_classes: int) -> StoredRows:
    values = fields.array("rows", NARROW, (None, n_kept), -1 / kept.unit, 1 / kept.unit)
    labels = fields.array("labels", "i8", (len(values),), 0, n_classes - 1)
    weights = fields.array("row_weights", "f8", labels.shape, 1 / BIG, BIG) if "row_weights" in fields else None
    return StoredRows(values, labels, kept, weights)


def read_mixture(fields: Fields, n_features: int, n_classes: int) -> Mixture:
    kept, parts = read_kept(fields, n_features), []
    n_kept = kept.count(n_features)
    rows = _read_rows(fields, kept, n_kept, n_classes) if "rows" in fields else None
    for each in fields.children("views"):
        view = read_view(each, n_kept)
        setting = Setting(view, view.width(n_kept), n_classes, rows)
        parts += [PARTS[part.choice("kind", PARTS)].read(part, setting) for part in each.children("parts")]
    return Mixture(
        n_features=n_features,
        n_classes=n_classes,
        kept=kept,
        parts=tuple(parts),
        **read_calibration(fields, n_classes),
        rows=rows,
        exposed=fields.array("exposed", "i8", (None,), 0, n_classes - 1) if "exposed" in fields else None,
        mean=rows.mean if rows and "mean" not in fields else fields.array("mean", "f8", (n_kept,), -1, 1),
    )


def write_mixture(mixture: Mixture) -> State:
    rows, mean = mixture.rows, mixture.mean
    state = {
        "columns": mixture.kept.columns,
        "unit": mixture.kept.unit,
        "intercept": mixture.intercept,
        "sharpness": mixture.sharpness,
        "rows": rows and rows.values,
        "labels": rows and rows.labels,
        "row_weights": rows and rows.weights,
        "exposed": mixture.exposed,
        "mean": None if rows and np.array_equal(mean, rows.mean) else mean,
        "views": [write_view(view) | {"parts": list(map(_write_part, parts))} for view, parts in mixture.by_view],
    }
    return without_none(state)
