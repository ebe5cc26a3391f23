"""Slow twins of the measures that typicality takes."""

import numpy as np


def distances(row, subspace):
    z = (row - subspace.centre) * subspace.scale
    axes = subspace.axes.astype(float)
    rest = z @ z - np.sum((axes @ z) ** 2)
    scores = subspace.coefficients.astype(float) @ z + subspace.priors
    from_class = min(np.sum((scores - indicator) ** 2) for indicator in np.eye(len(scores)))
    return np.log([(max(rest, 0) + 1e-4 * z @ z) / len(z) + 1e-6, from_class + 1e-3])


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
        mean = values.mean() if len(values) else 0.0
        spread = _size(values - mean) + flat
        found.append(
            [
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


def measures(row, profile):
    """A row's gaps are completed by the profile itself."""
    row = row if profile.watched is None else row[profile.watched]
    given, channels = row[profile.compared] * profile.unit, profile.channels
    completed = profile.z_scores.complete(given[None])[0]
    shape = (completed - completed.mean()) / completed.std() if np.ptp(completed) else 0 * completed
    by_channel = given[: len(channels.units) * channels.length].reshape(-1, channels.length)
    completeness = np.maximum(np.mean(~np.isnan(by_channel), axis=1), 1e-30)
    variances = channels.variances + (1 / completeness[:, None] - 1) * channels.gap_variances
    squares = np.sum((summaries(by_channel, channels.units) - channels.means) ** 2 / variances, axis=2)
    return [
        *distances(completed, profile.z_scores),
        *distances(shape, profile.shape),
        np.log1p(_present(np.abs(row - profile.centre) * profile.scale).max(initial=0)),
        np.min(np.sum(squares**2, axis=1) ** 0.25),
        -np.log(completeness.min()),
    ]
