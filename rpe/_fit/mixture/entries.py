"""Fits every recipe, on this machine's threads or on a cluster's workers."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rpe._fit.data import Training
from rpe._fit.mixture.members import Entry, Task
from rpe._fit.mixture.recipes import Recipe, Situation, keyed_seed
from rpe._fit.runner import Runner
from rpe._limits import require_memory
from rpe._parallel import STOP, join, share_out

#: The convolutions give about this many columns.
WIDEST_VIEW = 6000


@dataclass(frozen=True)
class Recipes:
    """The operation "fit recipes a to b"."""

    data: Training  # of the kept columns
    sample: np.ndarray
    recipes: list[Recipe]
    seed: int

    def fit(self, recipe: Recipe, runner: Runner, flags: np.ndarray) -> list[Entry]:
        view = recipe.make_view(self.data.X, keyed_seed(self.seed, recipe.name))
        seen, entries = replace(self.data, X=view.transform(self.data.X)), []
        for kind in recipe.kinds:
            if not flags[STOP]:
                seed = keyed_seed(self.seed, recipe.name, kind.name)
                entries.append(kind.fit(Task(view, seen, self.sample, seed, runner)))
        return entries

    def __call__(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> list[Entry]:
        return join([self.fit(recipe, Runner(n_threads, local=True), flags) for recipe in self.recipes[first:last]])


def check_memory(situation: Situation, recipes: list[Recipe], n: int, n_sampled: int, n_threads: int) -> None:
    n_kept, K = situation.n_kept, len(situation.group_counts)
    entries = sum(kind.values_kept(n, n_sampled, K) for recipe in recipes for kind in recipe.kinds)
    view = (1.5 * n + 1.3 * n_sampled) * max(n_kept, WIDEST_VIEW * situation.ordered)
    scratch = view + 6 * n_sampled**2 + 20 * n_sampled * K + 4 * n * K
    values = (n + n_sampled) * n_kept + entries + min(n_threads, len(recipes)) * scratch
    require_memory(8 * values, "Fit on fewer rows or columns, lower n_jobs, or use RPEnsembleClassifier.")


def fit_entries(work: Recipes, runner: Runner) -> list[Entry]:
    count = len(work.recipes)
    with runner.progress(count, "view") as runner:
        if runner.has_workers:
            return join(runner.map(work, count))
        inner = Runner(max(1, runner.n_threads // count), local=True)
        jobs = [partial(work.fit, recipe, inner) for recipe in work.recipes]
        return join(share_out(jobs, runner.n_threads, runner.advance))
