"""The views of a row. Those for ordered columns are in `signals`."""

import numpy as np

from . import signals


def normalised(vector):
    return vector / (np.linalg.norm(vector) or 1)


def shape(view, v):
    return normalised(v - v.mean())


def ramps(view, v):
    """[ramp, column]"""
    low, high = view["knots"][:-1].astype(float), view["knots"][1:].astype(float)
    apart = high - low > np.maximum(1e-14 * np.abs(high), 1e-150)
    return apart * np.clip((v - low) / np.where(apart, high - low, 1), 0, 1)


def cosines(view, v):
    z = (transform(view["inner"], v) - view["centre"]) * view["scale"]
    angles = view["frequencies"] * ((view["directions"].astype(float) - 128) / 32 @ z)
    return np.concatenate([np.cos(angles), np.sin(angles)])


#: Each takes the saved view and one row's values v.
VIEWS = {
    "raw": lambda view, v: v,
    "standardised": lambda view, v: v,
    "clipped": lambda view, v: np.clip(v, view["lower"], view["upper"]),
    "presence": lambda view, v: np.clip(v, -view["level"], view["level"]),
    "correlated": lambda view, v: v[view["columns"]] * view["weights"],
    "root": lambda view, v: normalised(np.sign(v) * np.sqrt(np.abs(v))),
    "shape": shape,
    "cosines": cosines,
    "derivative": lambda view, v: signals.derivative(view, shape(view, v)),
    "convolutions": signals.convolutions,
    "channel convolutions": signals.channel_convolutions,
    "summaries": signals.summaries,
    "ranks": lambda view, v: ramps(view, v).sum(axis=0),
    "quantiles": lambda view, v: ramps(view, signals.quantiles(view, v)).ravel(),
    "covariance": signals.covariance,
    "components": lambda view, v: view["axes"].astype(float) @ (v - view["centre"]),
}
STANDARDISED = {"standardised", "clipped", "convolutions", "channel convolutions", "summaries", "components"}


def transform(view, v):
    return VIEWS[view["name"]](view, v)


def kernels_standardise(view):
    return view["name"] in STANDARDISED or view.get("unit_variance", False)
