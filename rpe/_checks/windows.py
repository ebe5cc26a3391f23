"""Looks for windows that were passed in the wrong form."""

import numpy as np

from rpe._inputs.containers import is_sparse
from rpe._inputs.recordings import TALL
from rpe._inputs.table import Data, unit_scale
from rpe._inputs.windows import SWAPPED, Windows
from rpe._preprocess.windows.model import own_steps
from rpe._preprocess.windows.wild_values import without_lone_spikes

#: A table is taken for padded recordings if at least this fraction of its NaN come at the ends of rows, and at least
#: PADDED_ROWS of its rows end so, at LEAST_LENGTHS different places. Less would catch assays that some samples skipped.
PADDING, PADDED_ROWS, LEAST_LENGTHS = 0.8, 0.25, 3
#: A table with fewer columns than this is never refused as padded recordings.
LEAST_PADDED = 64
#: Fewer channels than this are too few to be the steps of a signal.
LEAST_STEPS = 16
#: The windows that smoothness is judged from. More cost time, and seldom change the answer.
N_PROBES = 30
#: The steps of each channel that are searched for related rows and uneven gaps. More cost memory in every fit.
MOST_STEPS = 4096


def ends_in_padding(X: Data) -> bool:
    """Whether the rows of a table end in NaN, at several lengths, and have few other gaps."""
    if is_sparse(X) or np.isnan(X[:, -1]).mean() < PADDED_ROWS:
        return False
    is_gap = np.isnan(X)
    tails = is_gap[:, ::-1].argmin(axis=1)  # 0 for a row that is all NaN, which has no length
    n_gaps = np.count_nonzero(is_gap[~is_gap.all(axis=1)])
    return bool(len(np.unique(tails)) >= LEAST_LENGTHS and tails.sum() >= PADDING * n_gaps)


def _roughness(windows: list[np.ndarray], axis: int) -> float:
    """The mean squared step along an axis, over what it would be in a random order."""
    steps = sum(np.square(np.diff(each, axis=axis)).mean() for each in windows)
    return steps / (2 * sum(each.var(axis=axis, ddof=1).mean() for each in windows) + 1e-300)


def seem_swapped(windows: Windows) -> bool:
    """Whether there are more channels than steps, and neighbouring channels are much more alike than steps are."""
    if windows.names is not None or windows.n_channels < max(LEAST_STEPS, windows.longest + 1):
        return False
    probes = windows.rows[:: max(1, len(windows.rows) // N_PROBES)]
    if not (probes := [each for each in probes if each.shape[1] > 1 and np.abs(each).max() < 1e100]):
        return False
    return bool(_roughness(probes, axis=0) < min(_roughness(probes, axis=1), 1) / 2)


def refuse_swapped(windows: Windows) -> None:
    """Only where the shape agrees: the steps are too few for a signal, and the channels many times more."""
    if windows.longest < LEAST_STEPS and windows.n_channels >= TALL * windows.longest and seem_swapped(windows):
        raise ValueError(
            f"The windows have {windows.n_channels} channels and only {windows.longest} steps, and are smooth from "
            f"channel to channel. {SWAPPED} If they are right, pass data frames whose index names the channels."
        )


def refuse_padded(X: Data) -> None:
    """Only long, smooth rows. Others may be the visits of a study that some subjects left, whose gaps are real."""
    if X.shape[1] < LEAST_PADDED or not ends_in_padding(X):
        return
    rows = (row[~np.isnan(row)] for row in X[:: max(1, len(X) // N_PROBES)])
    probes = [_roughness([row * unit_scale(row)], axis=0) for row in rows if len(row) > 1]
    if probes and np.median(probes) < 1 / 2:
        raise ValueError(
            "The rows of X are smooth, and end in NaN at several lengths, as padded recordings do. Pass them as "
            "windows of one channel: np.asarray(X)[:, None]. If the NaN are missing values, pass missing='fill'."
        )


def side_by_side(windows: Windows) -> np.ndarray:
    """A table for the searches that are made on tables: the channels at their own rate, with their gaps.

    Those that vary come first, since overlaps are sought from the start of a row.
    """
    windows, length = without_lone_spikes(windows)[0], min(windows.median_length, MOST_STEPS)
    table = np.full((*windows.shape, length), np.nan)
    for row, window in zip(table, windows.rows):
        if window.size:
            row[:] = window[:, own_steps(window.shape[1], length)]
    is_flat = ~(np.fmax.reduce(table, axis=2) > np.fmin.reduce(table, axis=2))
    return table[:, np.argsort(2 * is_flat.sum(axis=0) > len(table), kind="stable")].reshape(len(table), -1)
