"""The saved form of a view."""

import dataclasses
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from rpe._auto.views.view import View
from rpe._scoring.fields import Fields, State, narrowest, require


def _find_view(name: str) -> type[View]:
    """Only the views that a model uses are imported."""
    home = f"{__package__}.{name.replace(' ', '_')}"
    is_current = name.replace(" ", "").isalpha() and find_spec(home)
    candidates = vars(import_module(home if is_current else "rpe._io.old.views")).values()
    found = [each for each in candidates if isinstance(each, type) and getattr(each, "saved_as", None) == name]
    require(found, f"'name' is {name[:40]!r}, which is not a view's")
    return found[0]


def read_view(fields: Fields, n_kept: int) -> View:
    record = _find_view(fields.raw("name", str))
    return record(**record.read_fields(fields, n_kept))


def write_view(view: View) -> State:
    state: State = {"name": view.saved_as}
    for field in dataclasses.fields(view):
        value = getattr(view, field.name)
        if isinstance(value, View):
            value = write_view(value)
        elif isinstance(value, np.ndarray) and value.dtype == np.float64:
            value = narrowest(value)
        state[field.name] = value
    return state
