"""Finds the correction that makes a batch's columns like the training rows'. The fit and `adapt` share it.

Most columns are shifted and scaled to the right mean and spread, as far as they differ beyond chance.

But in counts and fingerprints, or with a limit of
detection, many values sit on a *floor* that means "absent" in every batch. Shifting those would make each look a little
present. So such a column is stretched from its floor until its mean is right. Columns that all hold zeros
and ones have no unit that a batch could change, and are left as they are.
"""

from typing import NamedTuple

import numpy as np

from rpe._preprocess.batches.chance import (
    STANDS_OUT,
    certainty,
    certainty_alone,
    certainty_of_ratio,
    certainty_of_shift,
    degrees_of_freedom,
)
from rpe._preprocess.batches.model import LARGEST, BatchCorrection
from rpe._scoring.moments import Moments

#: The most that the stretches of columns with floors are taken to vary, as a relative variance. More follows a strong
#: batch effect sooner, and blows up the rare columns that a few rows lack by chance.
MOST_STRETCH_VARIANCE = 0.2
#: A column's least value is a floor if this fraction of the rows have it, and at least LEAST_ON_FLOOR. Less would take
#: the ties of rounded measurements for one.
FLOOR_FRACTION, LEAST_ON_FLOOR = 0.2, 3
#: A batch whose means are the training rows' needs this many times the evidence for its spreads to be corrected. Heavy
#: tails make the spreads of few rows differ far more than any formula allows.
CAUTION = 5.0
#: No chance makes one column's spread this many times wider or narrower than the others'.
OTHER_UNITS = 20
#: Fewer rows than this have no spread to speak of.
LEAST_ROWS = 3
#: Fewer rows than this earn a warning: their mean is off by a third of a standard deviation, and their classes by luck.
FEW_ROWS = 10


class Target(NamedTuple):
    """What each column should be like."""

    mean: np.ndarray
    deviation: np.ndarray
    floors: np.ndarray  # NaN for a column without one


class Batch(NamedTuple):
    """What is known of one batch, without its failed rows."""

    moments: Moments
    probes: np.ndarray  # a few of its rows, no two of one subject
    looseness: float  # the variance by chance of its mean less the target's, over that of one row


def find_floors(rows: Moments) -> np.ndarray:
    return np.where(rows.n_least >= np.maximum(FLOOR_FRACTION * rows.counts, LEAST_ON_FLOOR), rows.least, np.nan)


def shared_floors(batch: Moments, floors: np.ndarray) -> np.ndarray:
    """Those that the batch keeps to. None, unless it reaches most: its zero is then not the training rows' zero."""
    seen = ~np.isnan(floors) & (batch.counts > 0)
    is_same_zero = 2 * np.count_nonzero(batch.least == floors) > np.count_nonzero(seen)
    return np.where(is_same_zero & (batch.least >= floors), floors, np.nan)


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


def _spread_ratios(batch: Batch, deviation: np.ndarray) -> np.ndarray:
    """The batch's spread over the target's: one ratio for all the columns, times each one's own.

    Both are shrunk as far as chance explains them, in Wilson and Hilferty's powers, which are nearly normal.
    """
    own, ratios = batch.moments, np.ones(len(deviation))
    if not (known := (deviation > 0) & (own.deviation > 0)).any():
        return ratios
    z = np.nan_to_num(2 * ((batch.probes[:, known] / 2 - own.mean[known] / 2) / own.deviation[known]))
    # Heavy tails, and gaps, make a spread less certain.
    kurtosis = max(np.square(z * z).mean() / (np.square(z).mean() ** 2 + 1e-300), 3)
    variances = np.minimum((kurtosis - 1) / 9 * batch.looseness * own.counts.max() / own.counts[known], 1e3)
    unbiased = own.deviation[known] * np.sqrt(1 + 1 / np.maximum(own.counts[known] - 1, 1))
    powers = unbiased ** (2 / 3) / deviation[known] ** (2 / 3)
    common, freedom = np.median(powers), degrees_of_freedom(np.ascontiguousarray(z))
    squares = np.square(np.minimum(powers / common - 1, 1e10)) / variances
    in_other_units = (np.abs(np.log(powers / common)) > np.log(OTHER_UNITS) * 2 / 3) & (own.counts[known] >= FEW_ROWS)
    alone = np.maximum(certainty_alone(squares), in_other_units)
    excess = squares[alone == 0].mean() if not alone.all() else 1.0
    together = certainty_of_ratio(excess, freedom) * (1 - 1 / max(excess, 1))
    shared = common ** certainty(abs(np.log(common)) / np.sqrt(np.pi / 2 * variances.mean() / freedom))
    ratios[:] = shared**1.5
    ratios[known] = (
        np.where(alone == 1, powers, shared + np.maximum(together, alone) * shared * (powers / common - 1)) ** 1.5
    )
    return ratios


def _certainty_of_shifts(batch: Batch, target: Target) -> tuple[float, np.ndarray]:
    """For the columns as a whole, and for each alone."""
    own = batch.moments
    size = np.maximum(own.deviation, target.deviation)
    unit = np.where((size > 0) & (own.counts > 0), size, np.inf)
    shift = (2 * ((own.mean / 2 - target.mean / 2) / unit)).clip(-1e10, 1e10)
    rows = np.nan_to_num(2 * ((batch.probes / 2 - own.mean / 2) / unit))
    # A small batch often lacks the extreme rows, so the wider of the two spreads says what chance can do.
    looseness = batch.looseness * np.isfinite(unit).sum() / (np.square(own.deviation / unit).sum() + 1e-100)
    # Two instruments' spectra may differ little in level, and greatly from one wavelength to the next.
    # A few columns that stand out must not have all the others corrected.
    capped = shift.clip(-(cap := np.sqrt(3 * STANDS_OUT * looseness)), cap)
    together = max(certainty_of_shift(each(capped), each(rows), looseness) for each in (np.asarray, np.diff))
    alone = certainty_alone(shift**2 / batch.looseness * own.counts / own.counts.max(initial=1))
    return together, np.where(size > 0, alone, 1)


def match(batch: Batch, target: Target) -> tuple[BatchCorrection, float]:
    """The correction, and the certainty that the batch's means needed one."""
    own = batch.moments
    target = target._replace(floors=shared_floors(own, target.floors))
    is_free = np.isnan(target.floors)
    with np.errstate(over="ignore", divide="ignore"):
        together, alone = _certainty_of_shifts(batch, target)
        looseness = batch.looseness * (CAUTION - (CAUTION - 1) * together)
        spreads = _spread_ratios(batch._replace(looseness=looseness), np.where(is_free, target.deviation, 0))
        ratios = np.where(is_free, spreads, _height_ratios(own, target) ** together)
        scale = np.where(own.counts > 0, (1 / ratios).clip(1 / LARGEST, LARGEST), 0)
    # A mean that is off by chance in a batch's large units would be far off in the target's.
    moved = 1 - (1 - np.maximum(together, alone)) * np.minimum(scale, 1)
    origin = np.where(is_free, own.mean, target.floors)
    destination = np.where(is_free, (1 - moved) * own.mean + moved * target.mean, target.floors)
    origin[is_same := (origin == destination) & (scale == 1)] = 0  # so that no value is even rounded
    return BatchCorrection(origin, scale, np.where(is_same, 0, destination)), together
