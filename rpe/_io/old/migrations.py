"""Brings the states of earlier formats up to the current one, a version at a time."""

import json

import numpy as np

from rpe._io.version import VERSION
from rpe._scoring.fields import BIG, Fields, State, require

#: A model of format 1 recorded nothing, and only release 0.1.0 wrote that format.
OF_FORMAT_1 = json.dumps(
    {"rpe_version": "0.1.0", "estimator": None, "arguments": None, "n_rows": None, "oob_score": None, "user": None}
)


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
    require("metadata" not in state, "its version number is damaged, since format 1 has no 'metadata'")
    rule = Fields(state).raw("rule", dict)
    is_mixture = Fields(rule).raw("kind", str) == "mixture"
    return state | {"rule": _mixture_from_1(rule) if is_mixture else rule, "metadata": OF_FORMAT_1}


def _model_from_2(state: State) -> State:
    """The filler becomes a step, and typicality leaves the rule.

    A mixture with neither rows nor their mean was first saved in format 1.
    """
    require("steps" not in state, "its version number is damaged, since format 2 has no 'steps'")
    fields = Fields(state)
    rule = fields.raw("rule", dict)
    if Fields(rule).raw("kind", str) == "mixture" and not {"rows", "mean"} & rule.keys():
        rule = rule | {"kind": "legacy mixture"}
    if "novelty" in rule:
        state = state | {"typicality": Fields(rule).raw("novelty", dict) | {"kind": "legacy typicality"}}
        rule = {name: value for name, value in rule.items() if name != "novelty"}
    steps = [{"kind": "fill"} | fields.raw("filler", dict)] if "filler" in fields else []
    return {name: value for name, value in state.items() if name != "filler"} | {"rule": rule, "steps": steps}


def _filler_from_3(step: State) -> State:
    """Format 3 ignores a column that was all zeros in training, as it does one that was empty."""
    fields = Fields(step)
    mean = fields.array("mean", "f8", (None,))
    ignored = np.flatnonzero((mean == 0) & (fields.array("deviation", "f8", mean.shape) == 0)).astype(np.int64)
    return step | {"smoothness": 0.0, "discounts": True} | ({"ignored": ignored} if len(ignored) else {})


def _typicality_from_3(typicality: State) -> State:
    """Format 3 lacks a channel's first summary, its noise. With so large a variance, that counts for nothing."""
    if Fields(typicality).raw("kind", str) != "profile":
        return typicality
    profile = Fields(typicality).raw("profile", dict)
    channels = dict(Fields(profile).raw("channels", dict))
    for name, value, n_axes in (("means", 0, 3), ("variances", BIG, 3), ("gap_variances", 0, 2)):
        channels[name] = np.insert(Fields(channels).array(name, "f8", (None,) * n_axes), 0, value, axis=-1)
    return typicality | {"profile": profile | {"channels": channels}}


def _model_from_3(state: State) -> State:
    fields = Fields(state)
    if "typicality" in state:
        state = state | {"typicality": _typicality_from_3(fields.raw("typicality", dict))}
    steps = [
        _filler_from_3(each) if Fields(each).raw("kind", str) == "fill" else each for each in fields.raw("steps", list)
    ]
    return (
        state | {"steps": steps} | ({"sets": fields.raw("sets", dict) | {"widens": False}} if "sets" in state else {})
    )


#: STEPS[v] turns a model's state of format v into one of format v + 1. It must leave its argument as it is.
STEPS = {1: _model_from_1, 2: _model_from_2, 3: _model_from_3}


def upgrade_model(state: State) -> State:
    for version in range(state["version"], VERSION):
        state = STEPS[version](state)
    return state | {"version": VERSION}
