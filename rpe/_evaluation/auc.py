"""The area under the ROC curve: how often a row of a class outscores a row of another.

A pair counts only if one fitted copy scored both rows. Copies differ in scale, and a copy that tests more of a class
has trained on less of it, so comparing across folds drags the area down. A pair must also span two groups: within one
group, the shift between groups that new data will show is hidden.
"""

import numpy as np
from scipy.stats import rankdata

from rpe._evaluation.held_out import HeldOut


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


def comparable_blocks(held_out: HeldOut, k: int) -> np.ndarray:
    """The folds, if all of class k, or all of the rest, can be paired within them. Otherwise one block of all."""
    positive, unpaired = held_out.truth == k, np.zeros(len(held_out.truth), bool)
    for fold in np.unique(held_out.folds):
        inside = held_out.folds == fold
        unpaired[inside] = len(np.unique(positive[inside])) == 1 or np.ptp(held_out.groups[inside]) == 0
    return np.zeros_like(held_out.folds) if unpaired[positive].any() and unpaired[~positive].any() else held_out.folds


def has_lopsided_folds(held_out: HeldOut) -> bool:
    """Whether the area compares across folds, of which some test a single class."""
    fold_classes = (np.unique(held_out.truth[held_out.folds == fold]) for fold in np.unique(held_out.folds))
    return any(len(classes) == 1 for classes in fold_classes) and any(
        (comparable_blocks(held_out, k) != held_out.folds).any() for k in held_out.ranked_classes
    )


class Area:
    """Each class against the rest, averaged, as a function of the entries' weights."""

    def __init__(self, held_out: HeldOut, scores: np.ndarray) -> None:
        self.pairs = []
        for k in held_out.ranked_classes:
            positive, blocks = held_out.truth == k, comparable_blocks(held_out, k)
            groups_in_blocks = blocks.astype(np.int64) * (held_out.groups.max() + 1) + held_out.groups
            self.pairs.append([_Pairs(scores[:, k], positive, each) for each in (blocks, groups_in_blocks)])

    def __call__(self, weights: np.ndarray) -> float:
        counts = [in_blocks.count(weights) - in_groups.count(weights) for in_blocks, in_groups in self.pairs]
        # Where no pair is left, the subtraction may leave rounding error.
        areas = [wins / pairs if pairs > 1e-9 else np.nan for wins, pairs in counts]
        return float(np.clip(sum(areas) / len(areas), 0, 1))
