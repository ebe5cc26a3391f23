"""The views, as graphs."""

from itertools import pairwise
from typing import Any

import numpy as np

from rpe._auto.views.covariance import QUIET, Covariance
from rpe._auto.views.derivative import Derivative
from rpe._auto.views.quantiles import Quantiles
from rpe._auto.views.ranks import Knotted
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


def _ramps(view: Knotted, values: Tensor) -> Tensor:
    """[row, ramp, column]"""
    return ((values.reshape(1, view.knots.shape[1]) - view.knots[:-1]) * view.slopes).clip(0, 1)


def _interval_quantiles(signals: Tensor, length: int, counts: np.ndarray) -> Tensor:
    found = []
    for depth, count in enumerate(counts):
        for first, last in pairwise(np.arange(2**depth + 1) * length >> depth):
            inputs = [signals.slice(first, last), signals.graph.constant(np.array([last - first], np.int64))]
            rising, _ = signals.graph.node("TopK", inputs, [signals.dtype, np.int64], largest=0)
            found.append(rising.take(np.arange(count) * (last - first - 1) // (count - 1)))
    return concatenate(found)


def _quantiles(view: Quantiles, rows: Tensor, n_kept: int) -> Tensor:
    length, by_lag = view.length, []
    channels = rows.slice(0, view.n_channels * length).reshape(view.n_channels, length)
    for lag in view.lags.tolist():
        signals = channels.slice(lag, length) - channels.slice(0, length - lag) if lag else channels
        by_lag.append(_interval_quantiles(signals, length - lag, view.counts))
    quantiles = concatenate(by_lag, axis=1).reshape(view.knots.shape[1])
    return _ramps(view, quantiles).reshape(view.width(n_kept))


def _inverse(matrices: Tensor, size: int) -> Tensor:
    """Newton and Schulz's iteration, for eigenvalues from 1 to size + 1.

    The error starts below exp(-2 / (size + 2)), and each step squares it, until it is below exp(-40).
    """
    identity = np.eye(size)
    inverse = 2 / (size + 2) * (2 * identity - 2 / (size + 2) * matrices)
    for _ in range((10 * (size + 2)).bit_length()):
        inverse = inverse @ (2 * identity - matrices @ inverse)
    return inverse


def _covariance(view: Covariance, rows: Tensor, n_kept: int) -> Tensor:
    (size, n_channels), (places, weights) = view.whitening.shape, view.triangle
    channels = rows.slice(0, n_channels * view.length).reshape(n_channels, view.length)
    # Older releases of onnxruntime fuse a Transpose and a MatMul into an operator that they lack in float64.
    signals = (channels - channels.reduce("Mean")).op("Einsum", channels.like(view.whitening), equation="rct,sc->rst")
    A = signals.op("Einsum", signals, equation="rat,rbt->rab") / view.length
    t = (A * np.eye(size)).reduce("Sum").reduce("Mean", axis=1) + QUIET
    tangent = (t.op("Log") + 2) * np.eye(size) - 4 * _inverse(A / t + np.eye(size), size)
    return tangent.reshape(size * size).take(places) * weights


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
    "ranks": lambda view, rows, n_kept: _ramps(view, rows).reduce("Sum", axis=1, keepdims=False),
    "quantiles": _quantiles,
    "covariance": _covariance,
    "components": lambda view, rows, n_kept: (rows - view.centre) @ view.axes.T,
    "channel convolutions": convolve,
    "convolutions": "the view 'convolutions', which release 0.2.0 fitted. Fit the model again",
    "cosines": "the view 'cosines', which earlier releases fitted with keep_rows=False. Fit the model again",
}
