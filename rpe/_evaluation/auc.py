"""The area under the ROC curve: how often a row of a class outscores a row of another.

Two rows are compared only if they were tested in the same fold. Different fits have different scales, and a fold that
tests more of a class has trained on less of it, so comparing across folds biases the area downwards.

If a fold tests several groups, the two rows must also be from different groups, so that a shift between groups counts
as it will on new data. If it tests one group, as when a whole site is left out, that group's own rows are compared.
With one fit there are no folds to keep apart, and the area is the usual one, of all pairs.
"""

import numpy as np

from rpe._evaluation.held_out import Predictions
from rpe._evaluation.jackknife import Jackknife, ratio


def comparable_blocks(held_out: Predictions, k: int) -> np.ndarray:
    """For each entry, the block within which it is compared when class k is judged against the rest.

    The blocks are the folds. But a fold that tests only class k, or none of it, has no pairs. If that would lose some
    rows of both sides, and more than half of either, all entries form one block.
    """
    by_fold = held_out.has_one_fit or _folds_suffice(held_out.truth == k, held_out.folds)
    return held_out.folds if by_fold else np.zeros_like(held_out.folds)


def _folds_suffice(positive: np.ndarray, folds: np.ndarray) -> bool:
    has_pairs = np.isin(folds, np.intersect1d(folds[positive], folds[~positive]))
    paired = has_pairs[positive].mean(), has_pairs[~positive].mean()
    return max(paired) == 1 or min(paired) >= 0.5


def _uncompared_sets(blocks: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A number that entries share if they must not be compared: those of one group, in a block with several groups."""
    _, firsts, sets = np.unique(
        blocks.astype(np.int64) * (groups.max() + 1) + groups, return_index=True, return_inverse=True
    )
    has_several_groups = np.bincount(blocks[firsts])[blocks] > 1
    return np.where(has_several_groups, sets, len(firsts) + np.arange(len(sets)))


def has_lopsided_folds(truth: np.ndarray, folds: np.ndarray) -> bool:
    """Whether the area compares across folds, of which some test a single class. Both have a number for each entry."""
    tests_one_class = any(np.ptp(truth[folds == fold]) == 0 for fold in np.unique(folds))
    return tests_one_class and not all(_folds_suffice(truth == k, folds) for k in np.unique(truth))


def _pairs(ranks: np.ndarray, positive: np.ndarray, blocks: np.ndarray, jackknife: Jackknife) -> np.ndarray:
    """(2, bundles): the weight of the pairs that the positive wins, a tie being half a win, and that of all pairs.

    A pair is a positive and a negative entry of one block. It counts for the bundles of both, so twice in all.
    """
    n_ranks = ranks.max() + 1
    keys, ties = np.unique(blocks.astype(np.int64) * n_ranks + ranks, return_inverse=True)
    is_first = np.diff(keys // n_ranks, prepend=-1) > 0
    edges, block = np.append(np.flatnonzero(is_first), len(keys)), is_first.cumsum()[ties] - 1
    # The weight of the negatives, and of the positives, that come before each set of ties.
    before = np.array(
        [np.append(0, np.bincount(ties, jackknife.weights * side).cumsum()) for side in (~positive, positive)]
    )
    other = (~positive).astype(int)
    start, end = before[other, edges[block]], before[other, edges[block + 1]]
    middle = (before[other, ties] + before[other, ties + 1]) / 2
    wins = np.where(positive, middle - start, end - middle)
    return np.array([jackknife.by_bundle(wins), jackknife.by_bundle(end - start)])


def _areas_of_class(held_out: Predictions, scores: np.ndarray, k: int, jackknife: Jackknife) -> np.ndarray:
    positive, blocks = held_out.truth == k, comparable_blocks(held_out, k)
    ranks = np.unique(scores, return_inverse=True)[1]
    touching = _pairs(ranks, positive, blocks, jackknife)
    inside = _pairs(ranks, positive, blocks * (jackknife.bundles.max() + 1) + jackknife.bundles, jackknife)
    rounding = 1e-12 * touching[1].sum()  # what the subtractions may leave where no pair is left
    if not held_out.has_one_fit:
        uncompared = _pairs(ranks, positive, _uncompared_sets(blocks, held_out.groups), jackknife)
        touching, inside = touching - uncompared, inside - uncompared
    whole = touching.sum(axis=1, keepdims=True) / 2
    wins, pairs = np.hstack([whole, whole - (touching - inside / 2)])
    return ratio(wins, pairs, rounding)


def areas(held_out: Predictions, scores: np.ndarray, jackknife: Jackknife, only_class: int | None = None) -> np.ndarray:
    """The resamples of the mean AUC of each class against the rest, or of one class's."""
    classes = held_out.ranked_classes if only_class is None else [only_class]
    return np.mean([_areas_of_class(held_out, scores[:, k], k, jackknife) for k in classes], axis=0).clip(0, 1)
