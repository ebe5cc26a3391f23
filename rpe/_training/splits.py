"""Every way in which rows are held out: from a block, from a sample, and from a fold. A group is never split."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rpe._core.ensemble.bags import Bags
from rpe._inputs.table import evenly_spaced
from rpe._training.data import Training
from rpe._training.disclosure import LEAST_LEFT_OUT, stand_out

#: A row's role in a block, as in _core/ensemble/bags.pxd. An unused row is related to one that the block keeps.
LEFT_OUT, TRAINING, VALIDATION, UNUSED = range(4)
#: With groups, the roles of about this many blocks are listed, and later blocks repeat them. More vary the subsamples
#: of a very large ensemble, and cost a byte for each row and block.
LISTED_BLOCKS = 1000
#: With more folds each fit sees more rows, so held-out scores are less pessimistic. Each fold costs a fit.
N_FOLDS = 5
#: With more batches than this, several are held out together. Each fold costs a whole fit.
MOST_FOLDS = 5
#: Where holding out a batch's groups would take over this fraction of the other batches' rows, as when each sample was
#: measured on every instrument, they are held out in N_PARTS turns. More turns train on more rows, and cost a fit each.
MOST_RELATED, N_PARTS = 1 / 3, 3


class Subsample(NamedTuple):
    """The arguments of `_core.ensemble.bags.Bags`."""

    order: np.ndarray
    starts: np.ndarray
    kept: np.ndarray
    training: np.ndarray
    period: int
    seed: int
    table: np.ndarray | None = None

    def bags(self) -> Bags:
        return Bags(**self._asdict())

    @property
    def leaves_rows_out(self) -> bool:
        return bool(self.kept.sum() < len(self.order) if self.table is None else (self.table == LEFT_OUT).any())

    def as_fixed_folds(self) -> "Subsample":
        """Repeats the fewest subsamples that between them leave out every row that can be."""
        counts = np.diff(self.starts)
        window = np.minimum(self.kept, counts - self.kept)
        return self._replace(period=int(np.ceil(counts / np.where(window > 0, window, counts)).max()))


def edges(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def stratified_subsample(y: np.ndarray, share: float, validation_fraction: float, seed: int) -> Subsample:
    """No class drops out of a block or its training part. One of three rows or more always leaves one out."""
    counts = np.bincount(y).astype(np.int64)
    kept = np.maximum(np.floor(share * counts + 0.5), 1).astype(np.int64)
    if share < 1:
        kept = np.where(counts > 2, np.minimum(kept, counts - 1), counts)
    held = np.floor(validation_fraction * kept + 0.5).astype(np.int64)
    if validation_fraction > 0:
        held = np.minimum(np.maximum(held, 1), kept - 1)
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y)).astype(np.int64)
    return Subsample(order, edges(counts), kept, kept - held, 0, seed)


def group_strata(data: Training) -> np.ndarray:
    """Numbers from 0 up that stand for each group's class or, if it has several, the one that fewest groups have."""
    rarity = np.argsort(np.argsort(data.group_counts, kind="stable"))
    strata = np.full(data.n_groups, data.n_classes)
    np.minimum.at(strata, data.group_of, rarity[data.y])
    return np.unique(strata, return_inverse=True)[1]


def _roles_of_cells(data: Training, by_group: Bags, n_blocks: int, rng: np.random.Generator) -> np.ndarray:
    """roles[block, cell], with as many of a class's cells in each role in every block, as the kernels need."""
    cells = data.cells
    group_roles = np.array([by_group.roles(block) for block in range(n_blocks)])
    by_class = np.split(np.arange(len(cells.groups)), edges(data.group_counts)[1:-1])
    for own in by_class:  # a class that shares its groups with rarer ones could otherwise leave a block with them
        bare = ~(group_roles[:, cells.groups[own]] == TRAINING).any(axis=1)
        group_roles[bare, cells.groups[own[0]]] = TRAINING
    roles = group_roles[:, cells.groups]
    for own in by_class:
        shuffled = rng.permuted(np.tile(own, (n_blocks, 1)), axis=1)
        in_turn = np.take_along_axis(roles, shuffled, axis=1)
        for role in (TRAINING, VALIDATION):
            so_far = np.cumsum(in_turn == role, axis=1)
            in_turn[(in_turn == role) & (so_far > so_far[:, -1].min())] = UNUSED
        np.put_along_axis(roles, shuffled, in_turn, axis=1)
    return roles


def _grouped_subsample(data: Training, by_group: Subsample, n_blocks: int) -> Subsample:
    """A block takes one random row from each cell of its groups.

    Leaving out a row then leaves out all that the block has of its class and group, and a large group counts no
    more than a small one.
    """
    cells, rng, period = data.cells, np.random.default_rng([by_group.seed, 1]), max(by_group.period, 1)
    n_listed = period * -(-min(n_blocks, LISTED_BLOCKS) // period)
    roles = _roles_of_cells(data, by_group.bags(), n_listed, rng)
    table = np.repeat(np.where(roles == LEFT_OUT, LEFT_OUT, UNUSED).astype(np.uint8), cells.sizes, axis=1)
    chosen = edges(cells.sizes)[:-1] + rng.integers(cells.sizes, size=roles.shape)
    np.put_along_axis(table, chosen, roles, axis=1)
    training, validation = (
        np.bincount(data.y[cells.order][table[0] == role], minlength=data.n_classes).astype(np.int64)
        for role in (TRAINING, VALIDATION)
    )
    starts, kept = edges(data.counts), training + validation
    return Subsample(cells.order, starts, kept, training, by_group.period, by_group.seed, np.ascontiguousarray(table))


def plan_subsample(
    data: Training, *, share: float, validation_fraction: float, fixed_folds: bool, n_blocks: int, seed: int
) -> Subsample:
    """The rows of each block of an ensemble."""
    strata = data.y if data.groups is None else group_strata(data)
    subsample = stratified_subsample(strata, share, validation_fraction, seed)
    if fixed_folds:
        subsample = subsample.as_fixed_folds()
    return subsample if data.groups is None else _grouped_subsample(data, subsample, n_blocks)


def sample_rows(data: Training, most: int, seed: int) -> np.ndarray:
    """Every row, or about `most`. The rows of a group are adjacent.

    The classes are in proportion, except that a rare one gets up to a quarter of an even share.
    """
    rows = np.arange(len(data.y))
    if len(rows) > most:
        least = np.minimum(data.counts, max(1, most // (4 * data.n_classes)))
        spare = data.counts - least
        quotas = least + spare * max(0, most - least.sum()) // max(1, spare.sum())
        order = np.lexsort((np.random.default_rng(seed).random(len(rows)), data.y))
        rows = np.sort(order[rows - edges(data.counts)[data.y[order]] < quotas[data.y[order]]])
    return rows[np.argsort(data.group_of[rows], kind="stable")]


def thin_runs(order: np.ndarray, sizes: np.ndarray, most: int) -> np.ndarray:
    """`order` holds runs of rows, of these sizes. Gives at most `most` rows of each, evenly spaced, and sorted."""
    size, place = np.repeat(sizes, sizes), np.arange(len(order)) - np.repeat(edges(sizes)[:-1], sizes)
    return np.sort(order[place * most % size < most])


def evenly_replicated(data: Training) -> np.ndarray:
    """The rows that are left when no group is larger than is usual in any class.

    They are for a step that learns from the rows without their labels. It would fit a large group better than a small
    one, and so give the class away wherever one class has more replicates.
    """
    sizes = np.bincount(data.group_of)
    by_class = np.split(sizes[data.cells.groups], np.cumsum(data.group_counts)[:-1])
    most = min(int(np.median(each)) for each in by_class)
    rows = thin_runs(np.argsort(data.group_of, kind="stable"), sizes, most)
    if len(rows) == len(data.y) or not stand_out(sizes).any():
        return rows
    # Whole groups are left out too, so that the rows that are missing are not one subject's.
    hiding = evenly_spaced(len(sizes), min(LEAST_LEFT_OUT, len(sizes) // 4))
    return rows[~np.isin(data.group_of[rows], hiding)]


def even_quota(counts: np.ndarray, most: int) -> int:
    """The most rows that any class may give to a sample of `most`, in which only the largest lose any. At least 2."""
    quotas = np.arange(2, most + 1)
    return int(quotas[np.minimum(counts, quotas[:, None]).sum(axis=1) <= most].max(initial=2))


def deal_folds(data: Training, seed: int, n_folds: int = N_FOLDS) -> np.ndarray:
    """Each row's fold. The groups are shuffled, and dealt out class by class.

    Many batches are dealt out whole if no group lies in two. The rows of a small centred batch give each other away.
    """
    if data.batches is not None and data.batches.max() >= 2 * n_folds:
        folds = deal_batches(data.batches, n_folds)
        if len(np.unique(data.group_of * n_folds + folds)) == data.n_groups:
            return folds
    strata = group_strata(data)
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
    folds = np.empty(len(strata), np.int64)
    folds[order] = np.arange(len(strata)) % n_folds
    return folds[data.group_of]


def deal_batches(batches: np.ndarray, n_folds: int) -> np.ndarray:
    """Each row's fold. The largest batch that is left goes to the emptiest fold."""
    sizes, loads = np.bincount(batches), np.zeros(n_folds)
    folds = np.empty(len(sizes), np.int64)
    for batch in np.argsort(-sizes, kind="stable"):
        folds[batch] = loads.argmin()
        loads[folds[batch]] += sizes[batch]
    return folds[batches]


def batch_splits(
    batches: np.ndarray, groups: np.ndarray, y: np.ndarray, most_folds: int = MOST_FOLDS
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and held-out rows that share no batch and no group. Each row is held out once."""
    folds = deal_batches(batches, min(most_folds, batches.max() + 1))
    for held in (folds == fold for fold in range(folds.max() + 1)):
        own, firsts = np.unique(groups[held], return_index=True)
        n_parts = min(N_PARTS, len(own)) if np.isin(groups[~held], own).mean() > MOST_RELATED else 1
        own = own[np.argsort(y[held][firsts], kind="stable")]
        for part in range(n_parts):
            related = np.isin(groups, own[part::n_parts])
            yield np.flatnonzero(~held & ~related), np.flatnonzero(held & related)


def part_of(data: Training, rows: np.ndarray, with_X: bool) -> Training | None:
    """Some rows, with the classes that they hold numbered anew. None if there is nothing to learn from them."""
    present, codes = np.unique(data.y[rows], return_inverse=True)
    if len(present) < 2 or not (weights := data.class_weights[present]).any():
        return None
    return replace(data.take(rows, with_X), y=codes, class_weights=weights / weights.max())
