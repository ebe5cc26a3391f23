"""The slow twin of the convolution kernel."""

from itertools import groupby

import numpy as np


def responses(view, row, pack):
    """[lane, position]"""
    channels = row[: view.gains.shape[1] * view.length].reshape(-1, view.length)
    differenced, dilation = view.differenced[pack], view.dilations[pack]
    if differenced:
        channels = np.diff(channels) if view.length > 1 else 0 * channels
    if view.centred:
        channels = channels - channels.mean(axis=1, keepdims=True)
    signal = view.signs[pack] @ (channels * view.gains[differenced, :, None])[view.channels[pack]]
    if view.smoothed:
        starts = np.arange(len(signal)) - dilation // 2
        signal = np.array([signal[max(start, 0) : start + dilation].sum() / dilation for start in starts])
    spread_out = np.zeros((16, 8 * dilation + 1))
    spread_out[:, ::dilation] = view.taps[pack].T
    signal = np.pad(signal, 4 * dilation * view.padded[pack])
    return np.array([np.correlate(signal, taps, "valid") for taps in spread_out])


def fractions(found, thresholds):
    return (found > thresholds[:, :, None]).mean(axis=2)


def runs(found, thresholds):
    beyond = np.concatenate([found < thresholds[:4, :, None], found > thresholds[4:, :, None]]).reshape(128, -1)
    longest = [max((len(list(run)) for inside, run in groupby(each) if inside), default=0) for each in beyond.tolist()]
    return np.array(longest) / found.shape[1]


def extremes(found, thresholds):
    return [found.max(axis=1), found.min(axis=1)]


def wins(found, thresholds):
    rivals = found.reshape(2, 8, -1)
    highest, lowest = rivals.max(axis=1, keepdims=True, initial=0), rivals.min(axis=1, keepdims=True, initial=-1e-4)
    return np.sqrt([((rivals > 0.9999 * highest) * highest).mean(axis=2), (rivals < 0.9999 * lowest).mean(axis=2)])


def features(view, rows):
    pool = {"fractions": fractions, "runs": runs, "extremes": extremes, "wins": wins}[view.pooling]
    thresholds = [None] * len(view.taps) if view.thresholds is None else view.thresholds
    return np.array(
        [np.ravel([pool(responses(view, row, i), own) for i, own in enumerate(thresholds)]) for row in rows]
    )
