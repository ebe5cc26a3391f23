"""The guard, which lowers the trust in a row that is blank, flat or in other units."""

from dataclasses import replace

import numpy as np


def extent(values, length):
    """Half of the row's size, and half of its spread."""
    channels = values[: len(values) // length * length].reshape(-1, length)
    return np.abs(channels).mean() / 2, np.ptp(channels, axis=1).mean() / 2


def _beyond(value, bound):
    """From 0 where the value is at most the bound, to 1 where it is twice that."""
    return 0 if value <= bound else 1 if value >= 2 * bound else np.log2(value / bound)


def guarded(guard, row):
    size, spread = extent(row.values, guard["length"])
    doubt = max(
        _beyond(guard["least_size"] * row.completeness, size),
        _beyond(size, guard["most_size"]),
        _beyond(guard["least_spread"] * row.completeness, spread),
    )
    return replace(row, trust=row.trust * (1 - doubt), log_priors=guard["log_priors"])
