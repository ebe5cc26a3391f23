"""What is compared: a few bounded measures of each column, or of each summary of a window's channels."""

import numpy as np

from rpe._inputs.layout import Layout

#: Z-scores are held within this. More would let a few outliers pass for drift, or hide it.
LIMIT = 2.5
#: The measures of a column, and the range of each: its z-score, the size of that, and whether it is missing.
MEASURES, LOWEST, HIGHEST = (
    ("level", "spread", "gaps"),
    np.array([[-LIMIT], [0], [0]]),
    np.array([[LIMIT], [LIMIT], [1]]),
)
#: The summaries of a channel. All but the amplitude, roughness and length show a sensor that is the other way round.
SUMMARIES = (
    "mean",
    "amplitude",
    "roughness",
    "skew",
    "skew of the steps",
    "trend",
    "correlation with the channel before",
    "correlation with the channel after",
    "share of gaps",
    "length",
)
#: Of a channel's usual size, which the stage has made 1. A quieter one counts as flat.
FLAT = 1e-4


def _mean(values: np.ndarray) -> np.ndarray:
    """Over the steps that are not gaps. NaN if there is none."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=2) / known.sum(axis=2)


def channel_summaries(rows: np.ndarray, layout: Layout) -> np.ndarray:
    """[row, (channel, summary)]. A window's steps are no columns, since what happens in it may happen at any time."""
    channels = layout.resampled(rows)
    mean = _mean(channels)
    centred = channels - mean[..., None]
    amplitude = np.sqrt(_mean(centred * centred)) + FLAT
    shapes = centred / amplitude[..., None]
    steps = np.diff(shapes)
    roughness = np.sqrt(_mean(steps * steps)) + FLAT
    correlations = np.pad(_mean(shapes[:, 1:] * shapes[:, :-1]), ((0, 0), (1, 1)))
    summaries = [
        mean,
        np.log(amplitude),
        np.log(roughness),
        _mean(shapes * shapes * shapes),
        _mean(steps * steps * steps) / roughness**3,
        _mean(shapes * np.linspace(-1, 1, layout.length)),
        correlations[:, :-1],
        correlations[:, 1:],
        np.isnan(channels).mean(axis=2),
        np.broadcast_to(rows[:, -1:] if layout.unequal else 0.0, mean.shape),
    ]
    return np.stack(summaries, axis=2).reshape(len(rows), -1)


def measure(values: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """[row, measure, column]. A gap counts as the centre. The last measure is left out if there is no gap."""
    with np.errstate(over="ignore", invalid="ignore"):
        z = values - centre
        z *= scale
    gaps = np.isnan(z)
    measures = np.empty((len(z), 2 + gaps.any(), z.shape[1]), np.float32)
    if measures.shape[1] > 2:
        z[gaps], measures[:, 2] = 0, gaps
    measures[:, 0] = z.clip(-LIMIT, LIMIT, out=z)
    np.abs(measures[:, 0], out=measures[:, 1])
    return measures
