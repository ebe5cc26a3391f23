"""Redraws axis projections toward the features that won (after RaSE: Tian and Feng, 2021)."""

from dataclasses import replace

import numpy as np

from rpe._core.common.loops import PACK
from rpe._ensemble.blocks import Blocks
from rpe._parallel import new_flags
from rpe._scoring.packs import by_member
from rpe._training.runner import Runner

#: A feature that fewer than FLOOR / ln p of the winners use is seldom drawn again. More narrows the search sooner, and
#: loses weak features.
FLOOR = 0.1


def feature_weights(features: np.ndarray, p: int) -> np.ndarray:
    """The share of the winners[member, d] that use each feature, or next to nothing if that is small."""
    shares = np.bincount(features.ravel(), minlength=p) / len(features)
    return np.where(shares >= FLOOR / np.log(max(p, 2)), shares, FLOOR / p)


def refine(blocks: Blocks, runner: Runner) -> Blocks:
    """Each fold learns its weights from its own blocks, so no weight has seen a row that the fold leaves out."""
    settings, p, n_folds = blocks.settings, blocks.X.shape[1], blocks.subsample.period
    for _ in range(settings.n_refinements):
        parts = runner.map(blocks.search, settings.n_blocks, PACK, compiled=settings.base.compiled)
        candidates = np.concatenate([part.candidates for part in parts])
        drawn = blocks.draw(np.arange(settings.n_blocks, dtype=np.int64), candidates, 1, new_flags())
        features = by_member(drawn.array, settings.n_blocks)
        weights = [feature_weights(features[fold::n_folds], p) for fold in range(min(n_folds, settings.n_blocks))]
        blocks = replace(blocks, cumulative=np.cumsum(weights, axis=1), seed=blocks.seed + 1)
    return blocks
