"""The saved form of each view."""

import dataclasses
from collections.abc import Callable

import numpy as np

from rpe._format.fields import BIG, Fields, State, require
from rpe._format.signal_views import SIGNAL_VIEWS
from rpe._models.mixture.rows import narrowest
from rpe._models.mixture.views.columnwise import Clipped, Correlated, Presence, Raw, Standardised
from rpe._models.mixture.views.cosines import Cosines
from rpe._models.mixture.views.normalised import Root, Shape
from rpe._models.mixture.views.view import View


def _no_fields(fields: Fields, n_kept: int) -> State:
    return {}


def _clipped(fields: Fields, n_kept: int) -> State:
    return {name: fields.floats(name, (n_kept,), -1, 1) for name in ("lower", "upper")}


def _presence(fields: Fields, n_kept: int) -> State:
    return {"level": fields.number("level", 0, 1)}


def _correlated(fields: Fields, n_kept: int) -> State:
    columns = fields.array("columns", "i8", (None,), 0, n_kept - 1)
    require((np.diff(columns) > 0).all(), "'columns' do not rise")
    return {"columns": columns, "weights": fields.floats("weights", columns.shape, 0, 1)}


def _cosines(fields: Fields, n_kept: int) -> State:
    inner = fields.child("inner")
    inner.choice("name", ("clipped", "root"))
    directions = fields.array("directions", "u1", (None, n_kept))
    return {
        "inner": read_view(inner, n_kept),
        "centre": fields.floats("centre", (n_kept,), -1, 1),
        "scale": fields.floats("scale", (n_kept,), 0, np.inf),
        "directions": directions,
        "frequencies": fields.floats("frequencies", (len(directions),), 0, BIG),
    }


#: Each saved name's class, and the reader that checks its fields, which are saved under their own names.
VIEWS: dict[str, tuple[type[View], Callable[[Fields, int], State]]] = {
    "raw": (Raw, _no_fields),
    "standardised": (Standardised, _no_fields),
    "clipped": (Clipped, _clipped),
    "presence": (Presence, _presence),
    "correlated": (Correlated, _correlated),
    "root": (Root, _no_fields),
    "shape": (Shape, _no_fields),
    "cosines": (Cosines, _cosines),
    **SIGNAL_VIEWS,
}


def read_view(fields: Fields, n_kept: int) -> View:
    record, read = VIEWS[fields.choice("name", VIEWS)]
    return record(**read(fields, n_kept))


def write_view(view: View) -> State:
    state: State = {"name": next(name for name, (record, _) in VIEWS.items() if type(view) is record)}
    for field in dataclasses.fields(view):
        value = getattr(view, field.name)
        if isinstance(value, View):
            value = write_view(value)
        elif isinstance(value, np.ndarray) and value.dtype == np.float64:
            value = narrowest(value)
        state[field.name] = value
    return state
