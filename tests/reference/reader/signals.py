"""The views that slide a filter along ordered columns."""

import numpy as np


def derivative(view, s):
    a = (np.arange(view["window"]) - (view["window"] - 1) / 2) ** view["order"]
    b = a - a.mean()
    return np.correlate(s, view["order"] * b / (b @ b), "valid")


def fractions_above(signal, taps, thresholds, dilation, padded):
    """[threshold, filter], for one set of filters and a float32 signal."""
    signal = np.pad(signal, 4 * dilation if padded else 0)
    positions = np.arange(len(signal) - 8 * dilation)
    responses = np.zeros((len(positions), 16), np.float32)
    for k in range(9):
        responses += signal[positions + k * dilation, None] * taps[k]
    return (responses[:, None] > thresholds).mean(axis=0)


def convolutions(view, v):
    result = []
    for i, dilation in enumerate(view["dilations"]):
        signal = np.diff(v) if view["differenced"][i] else v
        signal = ((signal - signal.mean()) * view["gain"]).astype(np.float32)
        result.append(fractions_above(signal, view["taps"][i], view["thresholds"][i], dilation, view["padded"][i]))
    return np.ravel(result)
