"""The saved form of the views of ordered columns."""

from collections.abc import Callable

from rpe._core.common.loops import PANEL
from rpe._core.mixture.convolution import N_TAPS, N_THRESHOLDS
from rpe._format.fields import Fields, State, require
from rpe._models.mixture.views.convolutions import Convolutions
from rpe._models.mixture.views.derivative import Derivative
from rpe._models.mixture.views.view import View


def _derivative(fields: Fields, n_kept: int) -> State:
    return {
        "order": fields.integer("order", 1, 2),
        "window": fields.integer("window", 3, min(n_kept, 1000)),
        "unit_variance": fields.raw("unit_variance", bool),
    }


def _convolutions(fields: Fields, n_kept: int) -> State:
    taps = fields.array("taps", "f4", (None, N_TAPS, PANEL), -4, 4)
    dilations = fields.array("dilations", "i8", (len(taps),), 1, n_kept)
    differenced, padded = (fields.array(name, "i8", (len(taps),), 0, 1) for name in ("differenced", "padded"))
    require(((padded == 1) | ((N_TAPS - 1) * dilations < n_kept - differenced)).all(), "a filter outgrows the row")
    return {
        "taps": taps,
        "thresholds": fields.array("thresholds", "f4", (len(taps), N_THRESHOLDS, PANEL)),
        "dilations": dilations,
        "differenced": differenced,
        "padded": padded,
        "length": fields.integer("length", n_kept, n_kept),
        "gain": fields.number("gain", 0, 1e100),
    }


SIGNAL_VIEWS: dict[str, tuple[type[View], Callable[[Fields, int], State]]] = {
    "derivative": (Derivative, _derivative),
    "convolutions": (Convolutions, _convolutions),
}
