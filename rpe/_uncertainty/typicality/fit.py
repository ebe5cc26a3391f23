"""Fits typicality in two steps: measure held-out rows, and rank them. The package's docstring gives the method."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rpe._core.typicality.subspace import mean_sizes
from rpe._inputs.table import Data, dense_columns, evenly_spaced
from rpe._parallel import share_out
from rpe._training.data import Training
from rpe._training.disclosure import sample_size
from rpe._training.splits import deal_folds, even_quota, sample_rows, thin_runs
from rpe._uncertainty.ranks import fit_ranks, group_weights
from rpe._uncertainty.typicality.fit_profile import fit_profile
from rpe._uncertainty.typicality.model import Norms, Typicality, sum_distances
from rpe._uncertainty.typicality.profile import DISTANCES, GAPS, N_MEASURES, SIZE, Profile, log_sizes

#: The most rows that a profile is fitted to. Its ridge regression costs their cube.
MOST_PROFILED = 300
#: The most rows that are held out and ranked. More cost time, and hardly steady the level.
MOST_RANKED = 2000
#: A group gives at most this many times the median group's rows of a class. More lets one subject set the norm.
LARGEST_GROUP = 3
#: Each fold costs a profile. With fewer, their profiles are poorer than the final one, and too few rows are refused.
N_FOLDS = 4
#: The least deviation of a measure. Most are logarithms, so a change of 5 % is never more than one deviation.
LEAST_DEVIATION = 0.05
#: That of the gaps. It refuses a row that has under about an eighth of the usual number of values.
LEAST_GAP_DEVIATION = 0.6


def profile_of(
    X: Data, y: np.ndarray, rows: np.ndarray, window: tuple[int, int] | None = None, groups: np.ndarray | None = None
) -> Profile:
    """The profile of some rows of X, or of an even sample of them in which small classes are kept whole."""
    if len(rows) > sample_size(len(rows), MOST_PROFILED):
        counts = np.bincount(y[rows])
        quota = even_quota(counts, MOST_PROFILED)
        by_class = (rows[y[rows] == k] for k in np.flatnonzero(counts))
        rows = np.concatenate([own[evenly_spaced(len(own), quota)] for own in by_class])
    return fit_profile(X[rows], y[rows], window, None if groups is None else groups[rows])


def measure_held_out(profile: Profile, X: Data) -> np.ndarray:
    """Sizes get no allowance for gaps. With it they would seem hardly to vary, and a complete row would be refused."""
    measures, (sizes, _) = profile.measure(X), mean_sizes(dense_columns(X, profile.watched), profile.scale)
    measures[:, SIZE] = np.abs(log_sizes(sizes) - profile.log_size)
    return measures


def _quantiles(values: np.ndarray, weights: np.ndarray, levels: list[float]) -> np.ndarray:
    """[level, column]. A few wild training rows do not move them."""
    found = []
    for column in values.T:
        order = np.argsort(column, kind="stable")
        middles = np.cumsum(weights[order]) - weights[order] / 2
        found.append(np.interp(np.multiply(levels, weights.sum()), middles, column[order]))
    return np.transpose(found)


def rank_held_out(profile: Profile, measures: np.ndarray, weights: np.ndarray) -> Typicality:
    """`profile` will measure new rows. `measures` are of held-out rows, and `weights` make each group count once.

    The measures of different folds may be ranked together even if each fold has its own columns.
    """
    low, usual, high, higher = _quantiles(measures, weights, [0.16, 0.5, 0.84, 0.9])
    # Only the upper side is ever refused, but in a sum both count. A normal's 0.9 quantile is 1.28 deviations up.
    deviation = (higher - usual) / 1.28
    deviation[DISTANCES] = (high - low)[DISTANCES] / 2
    deviation = np.maximum(deviation, LEAST_DEVIATION)
    deviation[GAPS] = max(deviation[GAPS], LEAST_GAP_DEVIATION)
    usual_sum, high_sum = _quantiles(sum_distances((measures - usual) / deviation)[:, None], weights, [0.5, 0.9])
    norms = Norms(np.append(usual, usual_sum), np.append(deviation, np.maximum((high_sum - usual_sum) / 1.28, 1)))
    return Typicality(profile, norms, fit_ranks(norms.scores(measures), weights))


def typicality_from_folds(
    X: Data,
    y: np.ndarray,
    folds: np.ndarray,
    ranked: np.ndarray,
    weights: np.ndarray,
    window: tuple[int, int] | None = None,
    n_threads: int = 1,
    groups: np.ndarray | None = None,
) -> Typicality:
    """There are at least two folds, and no group is split between them. A row of fold -1 is not used.

    `weights` are those of the `ranked` rows.
    """
    measures, used = np.empty((len(ranked), N_MEASURES)), np.flatnonzero(folds >= 0)

    def measure(fold: int) -> None:
        held = folds[ranked] == fold
        measures[held] = measure_held_out(profile_of(X, y, used[folds[used] != fold], window, groups), X[ranked[held]])

    jobs: list[Callable[[], Any]] = [lambda: profile_of(X, y, used, window, groups)]
    jobs += [partial(measure, fold) for fold in np.unique(folds[ranked])]
    profile, *_ = share_out(jobs, n_threads if len(used) > MOST_PROFILED else 1)  # a small one is mostly Python
    return rank_held_out(profile, measures, weights)


def _without_large_groups(data: Training) -> np.ndarray:
    """The rows that are left when each large group is thinned evenly."""
    order, sizes, _ = data.cells
    return thin_runs(order, sizes, LARGEST_GROUP * int(np.median(sizes)))


def fit_typicality(data: Training, seed: int, n_threads: int = 1) -> Typicality:
    if data.n_groups == 1:  # there is no other group to be like, so the rows stand for themselves
        data = replace(data, groups=None)
    rows, folds = _without_large_groups(data), np.full(len(data.y), -1)
    thinned = data.take(rows, with_X=False)
    folds[rows], ranked = deal_folds(thinned, seed, N_FOLDS), rows[sample_rows(thinned, MOST_RANKED, seed)]
    weights, window = group_weights(data.group_of[ranked]), data.layout and data.layout[:2]
    return typicality_from_folds(data.with_gaps, data.y, folds, ranked, weights, window, n_threads, data.group_of)
