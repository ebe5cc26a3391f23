"""Fits a forest, and chooses its number of cuts."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rpe._averaging.forests.model import Forest
from rpe._core.common.matrix import Matrix
from rpe._core.forest.trees import Grower
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data
from rpe._limits import require_memory
from rpe._parallel import join
from rpe._training.data import Training
from rpe._training.runner import Runner
from rpe._training.splits import edges

#: The trees of a trial forest, and the numbers of cuts that it tries. More choose better, and add to every fit's time.
PILOT_TREES, PILOT_CHOICES = 32, 5
NODE_BYTES = 16


class Grown(NamedTuple):
    nodes: np.ndarray
    thresholds: np.ndarray
    sizes: np.ndarray
    left_out: np.ndarray | None


@dataclass(frozen=True)
class Trees:
    """The operation "grow trees a to b". `keys` and `box` are described in `_core.forest.trees.Grower`."""

    cut_rule: str
    X: Data
    keys: Data
    y: np.ndarray
    groups: np.ndarray
    box: np.ndarray | None
    seed: int
    n_cuts: int = 0
    max_features: int = 0
    bootstrap: bool = False
    leave_out: bool = False  # also collect leave-one-group-out votes

    @property
    def most_nodes(self) -> int:
        return 2 * (len(self.y) - 1 if self.cut_rule == "breiman" else self.n_cuts) + 1

    def __call__(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> Grown:
        shape, K = (last - first, self.most_nodes), int(self.y.max()) + 1
        nodes, thresholds, sizes = np.empty((*shape, 2), np.int32), np.empty(shape), np.zeros(shape[0], np.int64)
        left_out = np.zeros((n_threads, len(self.y), K), np.int32) if self.leave_out else None
        grower = Grower(
            rule=self.cut_rule,
            X=Matrix(self.X),
            keys=Matrix(self.keys),
            y=self.y,
            groups=self.groups if self.leave_out else None,
            n_classes=K,
            box=self.box,
            n_cuts=self.n_cuts,
            max_features=self.max_features,
            bootstrap=self.bootstrap,
            seed=self.seed,
        )
        grower.grow(
            first=first,
            nodes=nodes,
            thresholds=thresholds,
            sizes=sizes,
            left_out=left_out,
            n_threads=n_threads,
            flags=flags,
        )
        left_out = None if left_out is None else left_out.sum(axis=0)
        return Grown(_used(nodes, sizes), _used(thresholds, sizes), sizes, left_out)


def _used(by_tree: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([tree[:size] for tree, size in zip(by_tree, sizes)])


def _ranks(keys: Data) -> Data:
    """Whole numbers in the order of each row's values. A sparse row keeps its zeros."""
    if not is_sparse(keys):
        order = np.argsort(keys, axis=1)
        ordered = np.take_along_axis(keys, order, axis=1)
        ordered[:, 1:], ordered[:, 0] = np.cumsum(ordered[:, 1:] > ordered[:, :-1], axis=1), 0
        np.put_along_axis(ranks := np.empty_like(keys), order, ordered, axis=1)
        return ranks
    owner = np.repeat(np.arange(keys.shape[0]), np.diff(keys.indptr))
    order = np.lexsort((np.abs(keys.data), owner))
    sizes = np.abs(keys.data[order])
    steps = np.cumsum(np.diff(sizes, prepend=-1) != 0)
    ranks = keys.copy()
    ranks.data[order] = np.sign(keys.data[order]) * (steps - steps[keys.indptr[owner]] + 1)
    return ranks


def plan_trees(data: Training, cut_rule: str, seed: int, **settings: Any) -> Trees:
    X, box = data.X, None
    keys = X.T.tocsr() if is_sparse(X) else np.ascontiguousarray(X.T)
    if cut_rule == "purely_random":
        box = np.array([end.toarray().ravel() if is_sparse(X) else end for end in (X.min(axis=0), X.max(axis=0))])
    return Trees(
        cut_rule, X, _ranks(keys) if cut_rule == "breiman" else keys, data.y, data.group_of, box, seed, **settings
    )


def cut_choices(n: int) -> np.ndarray:
    """From sqrt(n) to 8 n / log n: any choice tends to infinity, and to nothing beside n, as consistency asks."""
    return np.unique(np.geomspace(np.sqrt(n), 8 * n / np.log(n), PILOT_CHOICES).round().astype(int))


def choose_cuts(trees: Trees, runner: Runner) -> int:
    """The choice whose small pilot forest has the least leave-one-group-out Brier score."""
    y, losses = trees.y, {}
    for n_cuts in cut_choices(len(y)).tolist():
        pilot = replace(trees, n_cuts=n_cuts, leave_out=True, seed=trees.seed + 1)
        votes = sum(part.left_out for part in runner.map(pilot, PILOT_TREES)) + np.bincount(y) / len(y)
        shares = votes / votes.sum(axis=1, keepdims=True)
        losses[n_cuts] = (shares**2).sum() - 2 * shares[np.arange(len(y)), y].sum()
    return min(losses, key=losses.__getitem__)


def fit_forest(trees: Trees, n_trees: int, runner: Runner) -> tuple[Forest, int]:
    """The forest, and the number of cuts, which is chosen here if a random rule has 0."""
    choose = trees.cut_rule != "breiman" and not trees.n_cuts
    largest = replace(trees, n_cuts=int(cut_choices(len(trees.y))[-1])) if choose else trees
    if largest.most_nodes >= 2**31:
        raise ValueError(f"A tree may have {2**30 - 1:,} cuts at most. Lower n_cuts.")
    # An empty cell is not cut further, and Breiman's trees seldom have a leaf for each row.
    nodes = min(largest.most_nodes, len(trees.y) * (1 if trees.cut_rule == "breiman" else 40))
    needed = 3 * NODE_BYTES * n_trees * nodes + 4 * trees.n_cuts * 2 * runner.n_threads
    require_memory(needed, "Lower n_estimators" + ("." if trees.cut_rule == "breiman" else " or n_cuts."))
    with runner.progress(n_trees + choose * PILOT_TREES * len(cut_choices(len(trees.y))), "tree") as runner:
        if choose:
            trees = replace(trees, n_cuts=choose_cuts(trees, replace(runner, local=True)))
        parts: list[Grown] = runner.map(trees, n_trees)
    counts = np.bincount(trees.y)
    forest = Forest(
        n_features=trees.X.shape[1],
        n_classes=len(counts),
        nodes=join([part.nodes for part in parts]),
        thresholds=join([part.thresholds for part in parts]),
        starts=edges(join([part.sizes for part in parts])),
        priors=counts / len(trees.y),
    )
    return forest, trees.n_cuts
