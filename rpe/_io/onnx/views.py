"""The views, as graphs."""

from typing import Any

from rpe._auto.views.derivative import Derivative
from rpe._auto.views.summaries import Summaries
from rpe._auto.views.view import View
from rpe._io.onnx.convolutions import convolve
from rpe._io.onnx.graph import Tensor, concatenate


def _at_unit_length(rows: Tensor) -> Tensor:
    lengths = rows.reduce("SumSquare").op("Sqrt")
    return rows / (lengths > 0).where(lengths, 1)


def _root(view: View, rows: Tensor, n_kept: int) -> Tensor:
    return _at_unit_length(rows.op("Sign") * abs(rows).op("Sqrt"))


def _shape(view: View, rows: Tensor, n_kept: int) -> Tensor:
    return _at_unit_length(rows - rows.reduce("Sum") / n_kept)


def _derivative(view: Derivative, rows: Tensor, n_kept: int) -> Tensor:
    """Tap by tap, since runtimes convolve only in float32, which would lose a smooth spectrum's derivative."""
    shape, width = _shape(view, rows, n_kept), view.width(n_kept)
    first, *others = (shape.slice(k, k + width) * tap for k, tap in enumerate(view._taps))
    return sum(others, first)


def _summaries(view: Summaries, rows: Tensor, n_kept: int) -> Tensor:
    """Of windows of one length. The stage refuses the others."""
    channels, length = rows.reshape(view.n_channels, view.length), view.length
    changes = (channels.slice(lag, length) - channels.slice(0, length - lag) for lag in view._lags)
    powers = [((each * each).reduce("Mean", keepdims=False) + view.floor).op("Log") for each in changes]
    return concatenate([channels.reduce("Mean", keepdims=False), *powers])


#: By `saved_as`. Each function takes the view, the kept columns and their number, and gives `View.transform`.
VIEWS: dict[str, Any] = {
    "raw": lambda view, rows, n_kept: rows,
    "standardised": lambda view, rows, n_kept: rows,
    "clipped": lambda view, rows, n_kept: rows.clip(view.lower, view.upper),
    "presence": lambda view, rows, n_kept: rows.clip(-view.level, view.level),
    "correlated": lambda view, rows, n_kept: rows.take(view.columns) * view.weights,
    "root": _root,
    "shape": _shape,
    "derivative": _derivative,
    "summaries": _summaries,
    "channel convolutions": convolve,
    "convolutions": "the view 'convolutions', which release 0.2.0 fitted. Fit the model again",
    "cosines": "the view 'cosines', which earlier releases fitted with keep_rows=False. Fit the model again",
}
