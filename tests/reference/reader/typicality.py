"""Typicality and prediction sets. The measures are also the slow twins of the compiled ones."""

import numpy as np


def rank(score, scores, weights):
    return (1 + weights[scores >= score - 1e-9].sum()) / (1 + weights.sum())


def in_set(sets, probabilities, coverage, row):
    kept, log_priors = [], np.broadcast_to(row.log_priors, len(probabilities))
    for k, surprise in enumerate(-np.log(np.maximum(probabilities, 1e-300))):
        scores, weights = (sets[name][slice(*sets["starts"][k : k + 2])] for name in ("scores", "weights"))
        passing = [each for each in (*scores, np.inf) if rank(each, scores, weights) > 1 - coverage + 1e-9]
        limit = max(passing, default=scores[0]) + 1e-9
        if sets["widens"]:
            limit += (1 - row.trust) * max(-np.log(1 - coverage) - log_priors[k] - limit, 0)
        kept.append(surprise <= limit)
    return np.array(kept)


def distances(subspace, row):
    z = (row - subspace["centre"]) * subspace["scale"]
    rest = z @ z - np.sum((subspace["axes"].astype(float) @ z) ** 2)
    scores = subspace["coefficients"].astype(float) @ z + subspace["priors"]
    from_class = min(np.sum((scores - indicator) ** 2) for indicator in np.eye(len(scores)))
    return np.log([(max(rest, 0) + 1e-4 * z @ z) / len(z) + 1e-6, from_class + 1e-3])


def complete(subspace, row):
    axes, noise, present = subspace["axes"].astype(float), subspace["noise"], ~np.isnan(row)
    z, W = (row - subspace["centre"]) * subspace["scale"], axes.T * np.sqrt(subspace["variances"])
    t = np.linalg.solve(noise * np.eye(len(axes)) + W[present].T @ W[present], W[present].T @ z[present])
    z = np.where(present, z, W @ t)
    residuals = (z - axes.T @ (axes @ z))[present]
    scatter = np.sqrt((residuals @ residuals + noise) / (max(present.sum() - len(axes), 0) + 1))
    z += scatter * np.array([1 if j * j % 10007 % 2 else -1 for j in range(len(z))])
    offsets = np.divide(z, subspace["scale"], out=np.zeros(len(z)), where=subspace["scale"] > 0)
    return np.where(present, row, subspace["centre"] + offsets)


def _present(values):
    return values[~np.isnan(values)]


def _size(values):
    return np.sqrt(np.mean(values**2)) if len(values) else 0.0


def _ties(count, chances):
    return np.log(max(count, 0) / max(chances, 1) + 0.02)


def summaries(channels, units):
    """[channel, summary]"""
    row_size, found = _size(np.array([_size(_present(channel)) for channel in channels])), []
    for channel, unit in zip(channels, units):
        values, flat = _present(channel), 1e-4 * unit
        steps, slow_steps = (_present(channel[lag:] - channel[:-lag]) for lag in (1, 3))
        bends = _present(np.abs(np.diff(channel, 2)))
        mean = values.mean() if len(values) else 0.0
        spread = _size(values - mean) + flat
        found.append(
            [
                np.log((np.square(np.sqrt(bends).sum() / max(len(bends), 1)) + flat) / spread),
                np.log(row_size + flat),
                np.log(_size(values) + flat),
                np.arcsinh(mean / unit),
                np.log(spread),
                np.log((_size(steps) + flat) / spread),
                np.log((_size(slow_steps) + flat) / spread),
                np.log((np.abs(steps).max(initial=0) + flat) / (_size(steps) + flat)),
                _ties(np.sum(steps == 0), len(steps)),
                _ties(np.sum(values == values.max(initial=-np.inf)) - 1, len(values) - 1),
                _ties(np.sum(values == values.min(initial=np.inf)) - 1, len(values) - 1),
            ]
        )
    return np.array(found)


def _misfit_of_size(profile, row):
    values = _present(row[profile["scale"] > 0])
    log_size = np.log(max(np.abs(values).sum() / max(len(values), 1) / 2, 5e-324))
    return max(abs(log_size - profile["log_size"]) - 3 * np.sqrt(1 - len(values) / len(row)), 0)


def measures(profile, row):
    row = row[profile["watched"]] if "watched" in profile else row
    given, channels = row[profile["compared"]] * profile["unit"], profile["channels"]
    completed = complete(profile["z_scores"], given)
    shape = (completed - completed.mean()) / completed.std() if np.ptp(completed) else 0 * completed
    by_channel = given[: len(channels["units"]) * channels["length"]].reshape(-1, channels["length"])
    completeness = np.maximum(np.mean(~np.isnan(by_channel), axis=1), 1e-30)
    variances = channels["variances"] + (1 / completeness[:, None] - 1) * channels["gap_variances"]
    squares = np.sum((summaries(by_channel, channels["units"]) - channels["means"]) ** 2 / variances, axis=2)
    return [
        *distances(profile["z_scores"], completed),
        *distances(profile["shape"], shape),
        np.log1p(_present(np.abs(row - profile["centre"]) * profile["scale"]).max(initial=0)),
        _misfit_of_size(profile, row),
        np.min(np.sum(squares**2, axis=1) ** 0.25),
        -np.log(completeness.min()),
    ]


def with_window_gaps(values, window, length):
    n, values = max(np.flatnonzero(~np.isnan(window).all(axis=0)), default=0) + 1, values.copy()
    for channel, i in np.ndindex(len(window), length):
        if np.isnan(window[channel, int(i * (n - 1) / max(length - 1, 1) + 0.5)]):
            values[channel * length + i] = np.nan
    return values


def p_value(typicality, row):
    """`row` has been through every step but `fill`."""
    usual, deviation, scores = typicality["usual"], typicality["deviation"], typicality["scores"]
    z = (measures(typicality["profile"], row) - usual[:8]) / deviation[:8]
    score = max((np.maximum(z[:4], -2).sum() - usual[8]) / deviation[8], 2 * (z[4:].max() - 2.4))
    edge = max(scores[-1], 3)
    return rank(score, scores, typicality["weights"]) * (edge / max(score, edge)) ** 2
