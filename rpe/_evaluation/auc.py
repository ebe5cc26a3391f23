"""The area under the ROC curve: how often a row of a class outscores a row of another.

Two rows are compared only if they were tested in the same fold. Different fits have different scales, and a fold that
tests more of a class has trained on less of it, so comparing across folds biases the area downwards.

If a fold tests several groups, the two rows must also be from different groups, so that a shift between groups counts
as it will on new data. If it tests one group, as when a whole site is left out, that group's own rows are compared.
"""

import numpy as np
from scipy.stats import rankdata

from rpe._evaluation.held_out import Predictions


class _Pairs:
    """Every pair of a positive and a negative entry in the same block. Sorted once, then counted in linear time."""

    def __init__(self, scores: np.ndarray, positive: np.ndarray, blocks: np.ndarray) -> None:
        block_starts = np.unique(blocks, return_inverse=True)[1].astype(np.int64) * (len(scores) + 1)
        keys = block_starts + rankdata(scores, "dense").astype(np.int64)
        negatives = np.flatnonzero(~positive)
        self.positives, self.negatives = np.flatnonzero(positive), negatives[np.argsort(keys[negatives])]
        # For each positive, where among the sorted negatives its block starts, its ties start and end, and it ends.
        edges = [block_starts, keys, keys + 1, block_starts + len(scores) + 1]
        self.edges = np.searchsorted(keys[self.negatives], np.array(edges)[:, positive])

    def count(self, weights: np.ndarray) -> np.ndarray:
        """The weight of the pairs that the positive wins, a tie being half a win, and the weight of all pairs."""
        start, below, through, end = np.append(0, np.cumsum(weights[self.negatives]))[self.edges]
        return np.array([(below + through) / 2 - start, end - start]) @ weights[self.positives]


def comparable_blocks(held_out: Predictions, k: int) -> np.ndarray:
    """For each entry, the block within which it is compared when class k is judged against the rest.

    The blocks are the folds. But a fold that tests only class k, or none of it, has no pairs. If that would lose some
    rows of both sides, and more than half of either, all entries form one block.
    """
    return held_out.folds if _folds_suffice(held_out.truth == k, held_out.folds) else np.zeros_like(held_out.folds)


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


class Area:
    """The mean AUC of each class against the rest, as a function of the entries' weights."""

    def __init__(self, held_out: Predictions, scores: np.ndarray, only_class: int | None = None) -> None:
        self.pairs = []
        for k in held_out.ranked_classes if only_class is None else [only_class]:
            positive, blocks = held_out.truth == k, comparable_blocks(held_out, k)
            uncompared = _uncompared_sets(blocks, held_out.groups)
            self.pairs.append([_Pairs(scores[:, k], positive, each) for each in (blocks, uncompared)])

    def __call__(self, weights: np.ndarray) -> float:
        counts = [in_blocks.count(weights) - in_groups.count(weights) for in_blocks, in_groups in self.pairs]
        # Where no pair is left, the subtraction may leave rounding error.
        areas = [wins / pairs if pairs > 1e-9 else np.nan for wins, pairs in counts]
        return float(np.clip(sum(areas) / len(areas), 0, 1))
