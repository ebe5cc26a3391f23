"""Brings the states of earlier formats up to the current one, a version at a time."""

from collections.abc import Callable

from rpe._format.fields import Fields, State, require
from rpe._models.metadata import OF_FORMAT_1

VERSION = 2

#: steps[v] turns a state of format v into one of format v + 1. It must leave its argument as it is.
Steps = dict[int, Callable[[State], State]]


def _mixture_from_1(rule: State) -> State:
    """Format 1 names a view in each part, and keeps the bounds of `clipped` beside them."""
    fields = Fields(rule)
    views: list[State] = []
    bounds = {name: fields.raw(name, object) for name in ("lower", "upper")}
    for part in fields.children("parts"):
        name, weight, own = part.raw("view", str), part.raw("weight", float), part.raw("rule", dict)
        part.close()
        kind = Fields(own).choice("kind", ("ensemble", "kernels"))
        if not views or views[-1]["name"] != name:
            views.append({"name": name, **(bounds if name == "clipped" else {}), "parts": []})
        views[-1]["parts"].append(own | {"kind": "kernels with rows" if kind == "kernels" else kind, "weight": weight})
    require("columns" in rule, "'columns' is missing")
    return {name: value for name, value in rule.items() if name not in ("lower", "upper", "parts")} | {"views": views}


def _model_from_1(state: State) -> State:
    rule = Fields(state).raw("rule", dict)
    is_mixture = Fields(rule).raw("kind", str) == "mixture"
    return state | {"rule": _mixture_from_1(rule) if is_mixture else rule, "metadata": OF_FORMAT_1}


def _estimator_from_1(state: State) -> State:
    """Its attributes are as they were. A mixture's importances still come from its `_summary_`."""
    return state


MODEL_STEPS: Steps = {1: _model_from_1}
ESTIMATOR_STEPS: Steps = {1: _estimator_from_1}


def check_version(version: int) -> None:
    if version > VERSION:
        raise ValueError(f"The model is in format {version}, newer than this rpe reads ({VERSION}). Upgrade rpe.")


def _upgrade(state: State, version_field: str, steps: Steps) -> State:
    version = Fields(state).integer(version_field, 1)
    check_version(version)
    for each in range(version, VERSION):
        state = steps[each](state)
    return state | {version_field: VERSION}


def upgrade_model(state: State) -> State:
    return _upgrade(state, "version", MODEL_STEPS)


def upgrade_estimator(state: State) -> State:
    return _upgrade(state, "_format", ESTIMATOR_STEPS)
