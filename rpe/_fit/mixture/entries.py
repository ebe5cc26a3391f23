"""Fits every recipe, on this machine's threads or on a cluster's workers."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rpe._fit.data import Training
from rpe._fit.mixture.members import Entry, MemberKind, Task
from rpe._fit.mixture.situation import Recipe, Situation, keyed_seed
from rpe._fit.runner import Runner
from rpe._limits import require_memory
from rpe._models.mixture.views.view import View
from rpe._parallel import STOP, check_stop, join, share_out

#: The convolutions give about this many columns.
WIDEST_VIEW = 6000


class SharedView:
    """A view of the training rows, made for the first job that takes it and let go after the last."""

    def __init__(self, make: Callable[[], tuple[View, Training]], n_jobs: int) -> None:
        self._make, self._waiting, self._lock = make, n_jobs, threading.Lock()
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
    """The operation "fit recipes a to b"."""

    data: Training  # of the kept columns
    sample: np.ndarray
    recipes: list[Recipe]
    seed: int

    def look(self, recipe: Recipe) -> tuple[View, Training]:
        view = recipe.make_view(self.data.X, keyed_seed(self.seed, recipe.name))
        return view, replace(self.data, X=view.transform(self.data.X))

    def jobs(self, recipes: list[Recipe], n_threads: int) -> list[Callable[[np.ndarray], Entry]]:
        """One for each kind of member in each recipe."""
        jobs: list[Callable[[np.ndarray], Entry]] = []
        for recipe in recipes:
            shared = SharedView(partial(self.look, recipe), len(recipe.kinds))
            jobs += [partial(self._fit, recipe, kind, shared, n_threads) for kind in recipe.kinds]
        return jobs

    def _fit(self, recipe: Recipe, kind: MemberKind, shared: SharedView, n_threads: int, flags: np.ndarray) -> Entry:
        (view, seen), seed = shared.take(), keyed_seed(self.seed, recipe.name, kind.name)
        check_stop()
        return kind.fit(Task(view, seen, self.sample, seed, Runner(n_threads, local=True)))

    def __call__(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> list[Entry]:
        return [job(flags) for job in self.jobs(self.recipes[first:last], n_threads) if not flags[STOP]]


def check_memory(situation: Situation, recipes: list[Recipe], n: int, n_sampled: int, n_threads: int) -> None:
    n_kept, K = situation.n_kept, len(situation.group_counts)
    entries = sum(kind.values_kept(n, n_sampled, K) for recipe in recipes for kind in recipe.kinds)
    view = (1.5 * n + 1.3 * n_sampled) * max(n_kept, WIDEST_VIEW * situation.ordered)
    scratch = view + 6 * n_sampled**2 + 20 * n_sampled * K + 4 * n * K
    values = (n + n_sampled) * n_kept + entries + min(n_threads, sum(len(recipe.kinds) for recipe in recipes)) * scratch
    require_memory(8 * values, "Fit on fewer rows or columns, lower n_jobs, or use RPEnsembleClassifier.")


def fit_entries(work: Recipes, runner: Runner) -> list[Entry]:
    if runner.has_workers:
        with runner.progress(len(work.recipes), "view") as runner:
            return join(runner.map(work, len(work.recipes)))
    count = sum(len(recipe.kinds) for recipe in work.recipes)
    with runner.progress(count, "member") as runner:
        jobs = work.jobs(work.recipes, max(1, runner.n_threads // max(1, count)))
        return share_out(jobs, runner.n_threads, runner.advance)
