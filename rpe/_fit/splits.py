"""Every way in which rows are held out: from a block, from a sample, and from a fold."""

from typing import NamedTuple

import numpy as np

from rpe._core.ensemble.bags import Bags
from rpe._fit.data import Training

#: A row's role in a block, as in _core/ensemble/bags.pxd.
LEFT_OUT, TRAINING, VALIDATION = range(3)


class Subsample(NamedTuple):
    """The arguments of `_core.ensemble.bags.Bags`."""

    order: np.ndarray
    starts: np.ndarray
    kept: np.ndarray
    training: np.ndarray
    period: int
    seed: int

    def bags(self) -> Bags:
        return Bags(**self._asdict())

    @property
    def leaves_rows_out(self) -> bool:
        return bool(self.kept.sum() < len(self.order))

    def as_fixed_folds(self) -> "Subsample":
        """Repeats the fewest subsamples that between them leave out every row that can be."""
        counts = np.diff(self.starts)
        window = np.minimum(self.kept, counts - self.kept)
        return self._replace(period=int(np.ceil(counts / np.where(window > 0, window, counts)).max()))


def edges(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def plan_subsample(data: Training, share: float, validation_fraction: float, seed: int) -> Subsample:
    """No class drops out of a block or its training part. One of three rows or more always leaves one out."""
    counts = data.counts
    kept = np.maximum(np.floor(share * counts + 0.5), 1).astype(np.int64)
    if share < 1:
        kept = np.where(counts > 2, np.minimum(kept, counts - 1), counts)
    held = np.floor(validation_fraction * kept + 0.5).astype(np.int64)
    if validation_fraction > 0:
        held = np.minimum(np.maximum(held, 1), kept - 1)
    order = np.lexsort((np.random.default_rng(seed).random(len(data.y)), data.y)).astype(np.int64)
    return Subsample(order, edges(counts), kept, kept - held, 0, seed)


def sample_rows(data: Training, most: int, seed: int) -> np.ndarray:
    """A mask of about `most` rows, or of all, with each class in proportion."""
    return plan_subsample(data, min(1, most / len(data.y)), 0, seed).bags().roles(0) != LEFT_OUT


def deal_folds(y: np.ndarray, order: np.ndarray, n_folds: int) -> np.ndarray:
    """Each row's fold. The rows are dealt out class by class, in the shuffled `order`."""
    folds = np.empty(len(y), np.int64)
    folds[order[np.argsort(y[order], kind="stable")]] = np.arange(len(y)) % n_folds
    return folds
