"""Fits some recipes to some rows, on this machine's threads or on a cluster's workers."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rpe._fit.data import Training
from rpe._fit.mixture.members import Entry, MemberKind, Sample, Task
from rpe._fit.mixture.regression import N_FOLDS, FoldedFit, count_steps, fit_folded
from rpe._fit.mixture.situation import Recipe, keyed_seed
from rpe._fit.runner import Runner
from rpe._limits import require_memory
from rpe._models.mixture.rows import KeptColumns
from rpe._models.mixture.views.view import View
from rpe._parallel import check_stop, join, share_out

#: The rows that go through a view at a time. More are no quicker, and need more memory.
PIECE_ROWS = 512
ADVICE = "Fit on fewer rows or columns, lower n_jobs, or use RPEnsembleClassifier."


class SharedView:
    """A view of the training rows, made for the first job that takes it and let go after the last."""

    def __init__(self, make: Callable[[], tuple[View, Training]], n_takers: int) -> None:
        self._make, self._waiting, self._lock = make, n_takers, threading.Lock()
        self._made: tuple[View, Training] | None = None

    def take(self) -> tuple[View, Training]:
        with self._lock:
            check_stop()  # or each waiting job would start the view that another gave up
            made = self._made or self._make()
            self._waiting -= 1
            self._made = made if self._waiting else None
            return made


@dataclass(frozen=True)
class Recipes:
    """The operation "fit recipes a to b". It gives an entry for each kind of member in each."""

    data: Training  # of the kept columns
    sample: np.ndarray  # the rows that the mixture would store, which here is all of them
    recipes: list[Recipe]
    seed: int

    def _look(self, recipe: Recipe) -> tuple[View, Training]:
        view = recipe.make_view(self.data.X, keyed_seed(self.seed, recipe.name))
        return view, replace(self.data, X=view.transform(self.data.X))

    def _fit(self, recipe: Recipe, kind: MemberKind, shared: SharedView, n_threads: int) -> Entry:
        (view, seen), seed = shared.take(), keyed_seed(self.seed, recipe.name, kind.name)
        check_stop()
        return kind.fit(Task(view, seen, self.sample, seed, Runner(n_threads, local=True)))

    def count_steps(self) -> int:
        return sum(len(recipe.kinds) for recipe in self.recipes)

    def values_needed(self, width: int, n_threads: int) -> float:
        """Roughly, in float64, if the widest view has this many columns."""
        n, K = len(self.data.y), self.data.n_classes
        entries = sum(kind.values_kept(n, K) for recipe in self.recipes for kind in recipe.kinds)
        scratch = 2.8 * n * width + 6 * n**2 + 24 * n * K
        return 2 * self.data.X.size + entries + min(n_threads, self.count_steps()) * scratch

    def fit(self, recipes: list[Recipe], n_threads: int, progress: Callable[[int], None] | None) -> list[Entry]:
        each_has = max(1, n_threads // max(1, sum(len(recipe.kinds) for recipe in recipes)))
        jobs: list[Callable[[], Entry]] = []
        for recipe in recipes:
            shared = SharedView(partial(self._look, recipe), len(recipe.kinds))
            jobs += [partial(self._fit, recipe, kind, shared, each_has) for kind in recipe.kinds]
        return share_out(jobs, n_threads, progress)

    def __call__(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> list[Entry]:
        return self.fit(self.recipes[first:last], n_threads, None)


@dataclass(frozen=True)
class LargeRecipes(Recipes):
    """For a study of more rows than the mixture stores. Its X has the caller's columns, and is read by pieces.

    The views learn from the sample alone.
    """

    kept: KeptColumns

    def _see(self, view: View, rows: np.ndarray) -> np.ndarray:
        seen = np.empty((len(rows), view.width(self.kept.count(self.data.X.shape[1]))))
        for first in range(0, len(rows), PIECE_ROWS):
            check_stop()
            piece = slice(first, first + PIECE_ROWS)
            seen[piece] = view.transform(self.kept.read(self.data.X[rows[piece]]))
        return seen

    def _prepare(self, recipe: Recipe) -> tuple[View, FoldedFit, list[MemberKind]]:
        """The recipe's view, its regressions, and the kinds that need the view of every row at once."""
        view = recipe.make_view(self.kept.read(self.data.X[self.sample]), keyed_seed(self.seed, recipe.name))
        sample = Sample(view, self._see(view, self.sample), self.sample, self.data)
        by_kind = [kind.regressions(sample) for kind in recipe.kinds]
        regressions = [each for own in by_kind for each in own or []]
        others = [kind for kind, own in zip(recipe.kinds, by_kind) if own is None]
        return view, FoldedFit(regressions, partial(self._see, view), self.data, self.seed), others

    def _fit_whole_view(self, recipe: Recipe, view: View, kinds: list[MemberKind], n_threads: int) -> list[Entry]:
        n, width = len(self.data.y), view.width(self.kept.count(self.data.X.shape[1]))
        require_memory(8 * n * width, ADVICE)
        seen, order = replace(self.data, X=self._see(view, np.arange(n))), np.argsort(self.data.group_of, kind="stable")
        runner = Runner(n_threads, local=True)
        return [
            kind.fit(Task(view, seen, order, keyed_seed(self.seed, recipe.name, kind.name), runner)) for kind in kinds
        ]

    def count_steps(self) -> int:
        return count_steps(len(self.recipes)) + len(self.recipes)

    def values_needed(self, width: int, n_threads: int) -> float:
        (n, K), m = (len(self.data.y), self.data.n_classes), len(self.sample)
        kinds = [kind for recipe in self.recipes for kind in recipe.kinds]
        sums = len(kinds) * (N_FOLDS + 3) * (m + K) ** 2 / 2
        return sum(kind.values_kept(n, K) for kind in kinds) + sums + len(self.recipes) * 3 * m * width

    def fit(self, recipes: list[Recipe], n_threads: int, progress: Callable[[int], None] | None) -> list[Entry]:
        prepared = share_out([partial(self._prepare, recipe) for recipe in recipes], n_threads)
        fit_folded([folded for _, folded, _ in prepared if folded.regressions], n_threads, progress)
        entries = []
        for recipe, (view, folded, others) in zip(recipes, prepared):
            entries += folded.entries() + (self._fit_whole_view(recipe, view, others, n_threads) if others else [])
            if progress:
                progress(1 if folded.regressions else 1 + count_steps(1))
        return entries


def fit_entries(work: Recipes, widest_view: int, runner: Runner) -> list[Entry]:
    """The entries of one recipe are adjacent."""
    require_memory(8 * work.values_needed(widest_view, runner.n_threads), ADVICE)
    if runner.has_workers:
        with runner.progress(len(work.recipes), "view") as runner:
            return join(runner.map(work, len(work.recipes)))
    with runner.progress(work.count_steps(), "step" if isinstance(work, LargeRecipes) else "member") as runner:
        return work.fit(work.recipes, runner.n_threads, runner.advance)
