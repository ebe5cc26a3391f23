"""The views that slide a filter along ordered columns."""

import numpy as np


def derivative(view, s):
    a = (np.arange(view["window"]) - (view["window"] - 1) / 2) ** view["order"]
    b = a - a.mean()
    return np.correlate(s, view["order"] * b / (b @ b), "valid")


def responses_to(signal, taps, dilation, padded):
    """[position, filter], for one set of filters and a float32 signal."""
    signal = np.pad(signal, 4 * dilation if padded else 0)
    positions = np.arange(len(signal) - 8 * dilation)
    responses = np.zeros((len(positions), 16), np.float32)
    for k in range(9):
        responses += signal[positions + k * dilation, None] * taps[k]
    return responses


def fractions(responses, thresholds):
    return (responses[:, None] > thresholds).mean(axis=0)


def runs(responses, thresholds):
    current = longest = np.zeros((8, 16))
    for response in responses:
        current = (current + 1) * np.vstack([response < thresholds[:4], response > thresholds[4:]])
        longest = np.maximum(longest, current)
    return longest / len(responses)


def extremes(responses, thresholds):
    return np.array([responses.max(axis=0), responses.min(axis=0)], float)


def wins(responses, thresholds):
    rivals, tie = responses.reshape(-1, 2, 8), np.float32(0.9999)
    highest, lowest = rivals.max(axis=2, keepdims=True, initial=0), rivals.min(axis=2, keepdims=True, initial=-1e-4)
    tallies, sums = (
        np.stack([(rivals > tie * highest) * highest, rivals < tie * lowest], axis=1),
        np.zeros((16, 2, 2, 8), np.float32),
    )
    for t, tally in enumerate(tallies):
        sums[t % 16] += tally
    return np.sqrt(sums.sum(axis=0, dtype=float) / len(responses))


POOLINGS = {"fractions": fractions, "runs": runs, "extremes": extremes, "wins": wins}


def channel_signal(view, v, i):
    channels, differenced = (
        v[: view["gains"].shape[1] * view["length"]].reshape(-1, view["length"]),
        view["differenced"][i],
    )
    if differenced:
        channels = np.diff(channels) if view["length"] > 1 else 0 * channels
    if view["centred"]:
        channels = channels - channels.mean(axis=1, keepdims=True)
    channels = (channels * view["gains"][differenced, :, None]).astype(np.float32).astype(float)
    signal, span = view["signs"][i] @ channels[view["channels"][i]], view["dilations"][i] if view["smoothed"] else 1
    return (np.correlate(np.pad(signal, (span // 2, (span - 1) // 2)), np.ones(span), "valid") / span).astype(
        np.float32
    )


def channel_convolutions(view, v):
    result = []
    for i, dilation in enumerate(view["dilations"]):
        responses = responses_to(channel_signal(view, v, i), view["taps"][i], dilation, view["padded"][i])
        result.append(
            POOLINGS[view["pooling"]](responses, None if view["thresholds"] is None else view["thresholds"][i])
        )
    return np.ravel(result)


def convolutions(view, v):
    result = []
    for i, dilation in enumerate(view["dilations"]):
        signal = np.diff(v) if view["differenced"][i] else v
        signal = ((signal - signal.mean()) * view["gain"]).astype(np.float32)
        result.append(
            fractions(responses_to(signal, view["taps"][i], dilation, view["padded"][i]), view["thresholds"][i])
        )
    return np.ravel(result)


def summaries(view, v):
    size = view["n_channels"] * view["length"]
    channels = (v[size : 2 * size] if view["unequal"] else v).reshape(-1, view["length"])
    result, lag = [channels.mean(axis=1)], 1
    while 2 * lag <= view["length"]:
        result.append(np.log(((channels[:, lag:] - channels[:, :-lag]) ** 2).mean(axis=1) + view["floor"]))
        lag *= 2
    return np.concatenate([*result, v[-1:] if view["unequal"] else []])


def interval_quantiles(signal, counts):
    result = []
    for depth, count in enumerate(counts):
        for i in range(2**depth):
            values = np.sort(signal[i * len(signal) // 2**depth : (i + 1) * len(signal) // 2**depth])
            result += [values[k * (len(values) - 1) // (count - 1)] for k in range(count)]
    return result


def quantiles(view, v):
    channels = v[: view["n_channels"] * view["length"]].reshape(-1, view["length"])
    signals = [x[lag:] - x[:-lag] if lag else x for lag in view["lags"] for x in channels]
    return np.ravel([interval_quantiles(signal, view["counts"]) for signal in signals])


def covariance(view, v):
    whitening = view["whitening"].astype(float)
    channels = v[: whitening.shape[1] * view["length"]].reshape(-1, view["length"])
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(whitening @ channels, bias=True)))
    t = variances.mean() + 1e-6
    tangent = axes * (np.log(t) + 2 * (variances - t) / (variances + t)) @ axes.T
    i, j = np.triu_indices(len(tangent))
    return tangent[i, j] * np.where(i == j, 1, np.sqrt(2))
