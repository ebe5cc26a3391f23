"""The saved form of the views of ordered columns."""

from collections.abc import Callable

import numpy as np

from rpe._core.common.loops import PACK
from rpe._core.mixture.convolution import N_TAPS, N_THRESHOLDS, POOLINGS
from rpe._format.fields import NARROW, Fields, State, require
from rpe._models.mixture.views.convolutions import THRESHOLDED, ChannelConvolutions, Convolutions
from rpe._models.mixture.views.derivative import Derivative
from rpe._models.mixture.views.summaries import Summaries
from rpe._models.mixture.views.view import View
from rpe._models.stage.windows import Layout


def _derivative(fields: Fields, n_kept: int) -> State:
    return {
        "order": fields.integer("order", 1, 2),
        "window": fields.integer("window", 3, min(n_kept, 1000)),
        "unit_variance": fields.raw("unit_variance", bool),
    }


def _filters(fields: Fields, length: int, pooling: str = "fractions") -> State:
    taps = fields.array("taps", "f4", (None, N_TAPS, PACK), -4, 4)
    dilations = fields.array("dilations", "i8", (len(taps),), 1, length)
    differenced, padded = (fields.array(name, "i8", (len(taps),), 0, 1) for name in ("differenced", "padded"))
    require(((padded == 1) | ((N_TAPS - 1) * dilations < length - differenced)).all(), "a filter outgrows the row")
    if pooling in THRESHOLDED:
        thresholds = fields.array("thresholds", "f4", (len(taps), N_THRESHOLDS, PACK))
    else:
        thresholds = fields.raw("thresholds", type(None))
    return {
        "taps": taps,
        "thresholds": thresholds,
        "dilations": dilations,
        "differenced": differenced,
        "padded": padded,
        "length": length,
    }


def _convolutions(fields: Fields, n_kept: int) -> State:
    return _filters(fields, fields.integer("length", n_kept, n_kept)) | {"gain": fields.number("gain", 0, 1e100)}


def _channel_convolutions(fields: Fields, n_kept: int) -> State:
    pooling = fields.choice("pooling", POOLINGS)
    state = _filters(fields, fields.integer("length", 1, n_kept), pooling)
    gains = fields.array("gains", NARROW, (2, None), 0, 1e100)
    require(gains.shape[1] * state["length"] <= n_kept, "the channels outgrow the row")
    channels = fields.array("channels", "i8", (len(state["taps"]), None), 0, gains.shape[1] - 1)
    return state | {
        "channels": channels,
        "signs": fields.array("signs", "i8", channels.shape, -1, 1),
        "gains": gains.astype(np.float64),
        "centred": fields.raw("centred", bool),
        "smoothed": fields.raw("smoothed", bool),
        "pooling": pooling,
    }


def _summaries(fields: Fields, n_kept: int) -> State:
    n_channels, length = (fields.integer(name, 1, n_kept) for name in ("n_channels", "length"))
    layout = Layout(n_channels, length, fields.raw("unequal", bool))
    require(layout.width == n_kept, "the channels do not fill the row")
    return layout._asdict() | {"floor": fields.number("floor", 1e-100, 1)}


SIGNAL_VIEWS: dict[str, tuple[type[View], Callable[[Fields, int], State]]] = {
    "derivative": (Derivative, _derivative),
    "convolutions": (Convolutions, _convolutions),
    "channel convolutions": (ChannelConvolutions, _channel_convolutions),
    "summaries": (Summaries, _summaries),
}
