"""Finds the correction that makes a batch's columns like the training rows'. The fit and `adapt` share it.

Most columns are shifted and scaled to the right mean and spread. But in counts and fingerprints, or with a limit of
detection, many values sit on a *floor* that means "absent" in every batch. Shifting those would make each look a little
present. So such a column is stretched from its floor until its mean is right. Columns that all hold zeros
and ones have no unit that a batch could change, and are left as they are.
"""

from typing import NamedTuple

import numpy as np

from rpe._preprocess.batches.model import LARGEST, BatchCorrection
from rpe._scoring.moments import Moments

#: With this many rows, a column's scale comes half from its own spread and half from that of all the columns. More is
#: steadier on few rows, and slower to follow a batch whose columns were stretched unequally.
SHRINKAGE_ROWS = 20
#: The most that the stretches of columns with floors are taken to vary, as a relative variance. More follows a strong
#: batch effect sooner, and blows up the rare columns that a few rows lack by chance.
MOST_STRETCH_VARIANCE = 0.2
#: In the spread of all the columns, none counts for more than this many times their mean variance. Less guards better
#: against columns in other units, and underrates the spread of columns with rare large values.
MOST_VARIANCE = 20
#: A column's least value is a floor if this fraction of the rows have it, and at least LEAST_ON_FLOOR. Less would take
#: the ties of rounded measurements for one.
FLOOR_FRACTION, LEAST_ON_FLOOR = 0.2, 3
#: Fewer rows than this have no spread to speak of.
LEAST_ROWS = 3
#: Fewer rows than this earn a warning: their mean is off by a third of a standard deviation, and their classes by luck.
FEW_ROWS = 10


class Target(NamedTuple):
    """What each column should be like."""

    mean: np.ndarray
    deviation: np.ndarray
    floors: np.ndarray  # NaN for a column without one


def find_floors(rows: Moments) -> np.ndarray:
    return np.where(rows.n_least >= np.maximum(FLOOR_FRACTION * rows.counts, LEAST_ON_FLOOR), rows.least, np.nan)


def shared_floors(batch: Moments, floors: np.ndarray) -> np.ndarray:
    """Those that the batch keeps to. None, unless it reaches most: its zero is then not the training rows' zero."""
    seen = ~np.isnan(floors) & (batch.counts > 0)
    is_same_zero = 2 * np.count_nonzero(batch.least == floors) > np.count_nonzero(seen)
    return np.where(is_same_zero & (batch.least >= floors), floors, np.nan)


def _common_ratio(ratios: np.ndarray) -> float:
    """The root mean square, with outliers capped. It starts from the median, which they cannot move."""
    if not ratios.any():
        return 1.0
    common = np.median(ratios[ratios > 0])
    for _ in range(5):
        common *= np.sqrt(np.square(np.minimum(ratios / common, np.sqrt(MOST_VARIANCE))).mean())
    return float(common)


def _spread_ratios(batch: Moments, deviation: np.ndarray) -> np.ndarray:
    freedom = np.where(deviation > 0, np.maximum(batch.counts - 1, 0), 0)
    known, ratios = freedom > 0, np.zeros(len(deviation))
    ratios[known] = batch.deviation[known] / deviation[known] * np.sqrt(1 + 1 / freedom[known])
    own = freedom / (freedom + SHRINKAGE_ROWS)
    # Variances are mixed, and not their logarithms, so that a column that hardly varies here is not blown up.
    return np.hypot(np.sqrt(own) * ratios, np.sqrt(1 - own) * _common_ratio(ratios[known]))


def _are_binary(batch: Moments) -> np.ndarray:
    ones = np.where(batch.least == 1, 1, 1 - batch.n_least / np.maximum(batch.counts, 1))
    return np.isclose(batch.mean, ones, atol=0) & np.isclose(batch.deviation, np.sqrt(ones * (1 - ones)), atol=0)


def _height_ratios(batch: Moments, target: Target) -> np.ndarray:
    """The batch's mean height above each floor, over the target's. It means nothing where there is no floor.

    Each ratio is shrunk toward the common one, as far as chance explains their differences (empirical Bayes).
    """
    heights = target.mean - target.floors
    known = (heights > 0) & (target.deviation > 0)
    ratios, precisions = np.zeros(len(heights)), np.zeros(len(heights))
    ratios[known] = (batch.mean - target.floors)[known] / heights[known]
    precisions[known] = batch.counts[known] * np.square(heights[known] / target.deviation[known])
    if not ratios.any() or _are_binary(batch)[known].all():
        return np.ones(len(heights))
    common = np.average(ratios, weights=precisions / (precisions + 1 / MOST_STRETCH_VARIANCE))
    excess = (precisions * np.square(ratios / common - 1)).sum() - np.count_nonzero(precisions)
    evidence = precisions * np.clip(excess / precisions.sum(), 0, MOST_STRETCH_VARIANCE)
    return (evidence * ratios + common) / (evidence + 1)


def match(batch: Moments, target: Target) -> BatchCorrection:
    target = target._replace(floors=shared_floors(batch, target.floors))
    is_free = np.isnan(target.floors)
    with np.errstate(over="ignore", divide="ignore"):
        ratios = np.where(is_free, _spread_ratios(batch, target.deviation), _height_ratios(batch, target))
        scale = np.where(batch.counts > 0, (1 / ratios).clip(1 / LARGEST, LARGEST), 0)
    origin, destination = (np.where(is_free, each.mean, target.floors) for each in (batch, target))
    return BatchCorrection(origin, scale, destination)
