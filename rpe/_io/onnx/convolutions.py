"""`_core/mixture/convolution.pyx`, as a graph. Like it, the filters run in float32."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rpe._auto.views.channel_convolutions import ChannelConvolutions
from rpe._core.common.loops import PACK
from rpe._core.mixture.convolution import N_TAPS, N_THRESHOLDS, POOLINGS
from rpe._io.onnx.graph import Tensor, concatenate

#: Those of `_core/simd/loops.h`, for the pooling "wins".
RIVALS, TIE, FAINT_RESPONSE = 8, 0.9999, 1e-4


def _channels(view: ChannelConvolutions, rows: Tensor, differenced: int) -> Tensor:
    """[row, channel, step]"""
    n_channels, length = view.gains.shape[1], view.length
    values = rows.slice(0, n_channels * length).reshape(n_channels, length)
    if differenced:
        values = values.slice(1, length) - values.slice(0, length - 1) if length > 1 else 0 * values
    if view.centred:
        values = values - values.reduce("Mean")
    return (values * view.gains[differenced, :, None]).clip(-1e30, 1e30).rounded_to_float32()


def _moving_means(signal: Tensor, size: int, span: int) -> Tensor:
    """Sums of 1, 2, 4, ... values make up the span. Nothing is subtracted, so a spike spoils no other mean."""
    sums, n_sums, taken, pieces = signal.pad(span // 2, (span - 1) // 2), size + span - 1, 0, []
    for run in (2**power for power in range(span.bit_length())):
        if span & run:
            pieces.append(sums.slice(taken, taken + size))
            taken += run
        if 2 * run <= span:
            sums, n_sums = sums.slice(0, n_sums - run) + sums.slice(run, n_sums), n_sums - run
    return sum(pieces[1:], pieces[0]) * (1 / span)


def _fractions(responses: Tensor, thresholds: np.ndarray, n: int) -> Tensor:
    return (responses > thresholds).cast(np.float32).reduce("Sum").cast(float) / n


def _runs(responses: Tensor, thresholds: np.ndarray, n: int) -> Tensor:
    """A run ends at each position that fails. So a run's positions share their count of failures, and are tallied."""
    signs = np.repeat([-1, 1], N_THRESHOLDS // 2)[:, None, None]
    passes = (responses * signs > thresholds * signs).cast(np.float32)
    failures = (1 - passes).cumsum().cast(np.int64)
    lengths = (0 * passes).pad(0, 1).op("ScatterElements", failures, passes, axis=-1, reduction="add")
    return lengths.reduce("Max").cast(float) / n


def _extremes(responses: Tensor, thresholds: None, n: int) -> Tensor:
    return concatenate([responses.reduce("Max"), responses.reduce("Min")], axis=1).cast(float)


def _wins(responses: Tensor, thresholds: None, n: int) -> Tensor:
    rivals = responses.reshape(PACK // RIVALS, RIVALS, n)
    highest, lowest = rivals.reduce("Max", 2).maximum(0), rivals.reduce("Min", 2).minimum(-FAINT_RESPONSE)
    tallies = [(rivals > TIE * highest).where(highest, 0).cast(float), (rivals < TIE * lowest).cast(float)]
    return concatenate([each.reduce("Mean") for each in tallies], axis=1).op("Sqrt")


#: Each takes responses[row, 1, filter, position], thresholds[threshold, filter, 1] and the number of positions.
POOL: dict[str, Callable[[Tensor, Any, int], Tensor]] = {
    "fractions": _fractions,
    "runs": _runs,
    "extremes": _extremes,
    "wins": _wins,
}


def convolve(view: ChannelConvolutions, rows: Tensor, n_kept: int) -> Tensor:
    channels = {each: _channels(view, rows, each) for each in np.unique(view.differenced).tolist()}
    features = []
    for pack, (dilation, differenced) in enumerate(zip(view.dilations.tolist(), view.differenced.tolist())):
        size, reach = max(1, view.length - differenced), N_TAPS // 2 * dilation
        signal = (channels[differenced].take(view.channels[pack], axis=1) * view.signs[pack, :, None]).reduce("Sum", 1)
        if view.smoothed and dilation > 1:
            signal = _moving_means(signal, size, dilation)
        margin = reach if view.padded[pack] else 0
        taps, n = np.ascontiguousarray(view.taps[pack].T[:, None]), size + 2 * (margin - reach)
        responses = signal.cast(np.float32).op("Conv", taps, dilations=[dilation], pads=[margin, margin])
        thresholds = None if view.thresholds is None else view.thresholds[pack, :, :, None]
        pooled = POOL[view.pooling](responses.reshape(1, PACK, n), thresholds, n)
        features.append(pooled.reshape(POOLINGS[view.pooling] * PACK))
    return concatenate(features)
