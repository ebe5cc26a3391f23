"""Spends a large study's time on the members that can win.

A kernel costs the cube of its rows, and most kernels get no weight. So every member is first tried on a few hundred
rows, and each later round fits fewer members to more rows. The last round has all the rows.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rpe._fit.data import Training
from rpe._fit.mixture.entries import LargeRecipes, Recipes, fit_entries
from rpe._fit.mixture.members import Entry
from rpe._fit.mixture.situation import Recipe, Situation
from rpe._fit.mixture.stacking import rank_members
from rpe._fit.runner import Runner
from rpe._fit.splits import sample_rows
from rpe._models.mixture.rows import KeptColumns

#: The rows of the trial rounds. More choose better, and cost as their cube. A round is held only if the study has
#: WORTH_A_TRIAL times its rows, since otherwise it would cost more than it saved.
TRIAL_ROWS, WORTH_A_TRIAL = (250, 800), 1.75
#: A trial has at least this many rows for each class. With fewer, a held-out row has hardly any of its class to go by.
LEAST_PER_CLASS = 4
#: A round of 1,000 rows fits this many kernels. The number falls as the rows to the power 1.5, but not below
#: LEAST_KERNELS. More give a slightly better mixture, and cost time in proportion.
KERNELS_AT_1000, LEAST_KERNELS = 12, 3
#: A study of up to MOST_EXACT_ROWS is fitted exactly, and stored whole. A larger one stores N_LANDMARKS rows, for
#: about the same time. More landmarks follow finer boundaries, and cost their square in time.
MOST_EXACT_ROWS, N_LANDMARKS = 3000, 1800
#: The convolutions give about this many columns.
WIDEST_VIEW = 6000

#: By the names of a recipe and of a kind in it: the entrants that go on, with their variants' held-out losses.
Shortlist = dict[tuple[str, str], dict[int, np.ndarray]]


def stored_sample(data: Training, seed: int) -> np.ndarray:
    """The rows that a mixture stores, if it stores any."""
    return sample_rows(data, MOST_EXACT_ROWS if len(data.y) <= MOST_EXACT_ROWS else N_LANDMARKS, seed)


def trial_sizes(n_rows: int, n_classes: int) -> list[int]:
    sizes = {max(size, LEAST_PER_CLASS * n_classes) for size in TRIAL_ROWS}
    return sorted(size for size in sizes if WORTH_A_TRIAL * size < n_rows)


def count_kernels(n_rows: int) -> int:
    return max(LEAST_KERNELS, round(KERNELS_AT_1000 * (1000 / n_rows) ** 1.5))


def _trial(data: Training, kept: KeptColumns, n_rows: int, seed: int) -> Training:
    """A sample of the kept columns, whose classes weigh what they do in the study."""
    rows = sample_rows(data, n_rows, seed)
    trial = replace(data.take(rows, with_X=False), X=kept.read(data.X[rows]))
    class_weights = data.priors / np.bincount(trial.y, trial.evidence)
    return replace(trial, class_weights=class_weights / class_weights.max())


def shortlist(recipes: list[Recipe], entries: list[Entry], data: Training, n_kernels: int) -> Shortlist:
    """The most useful members: up to `n_kernels` costly ones, and as many others, of those that rank above the last."""
    kinds = [(recipe.name, kind) for recipe in recipes for kind in recipe.kinds]
    members = [(*kinds[e], number) for e, entry in enumerate(entries) for number in range(len(entry.entrants))]
    families = [entrant.held_out for entry in entries for entrant in entry.entrants]
    chosen: Shortlist = {}
    room = {True: n_kernels, False: n_kernels}
    for member, losses in rank_members(families, data):
        recipe_name, kind, number = members[member]
        if room[kind.costly] and room[True]:
            chosen.setdefault((recipe_name, kind.name), {})[number] = losses
            room[kind.costly] -= 1
    return chosen


def _narrowed(planned: list[Recipe], tried: list[Recipe], chosen: Shortlist) -> list[Recipe]:
    """The chosen kinds. A costly one is narrowed as it was tried; the others take their settings for the new rows."""
    as_tried = {(recipe.name, kind.name): kind for recipe in tried for kind in recipe.kinds}
    narrowed = []
    for recipe in planned:
        keys = [((recipe.name, kind.name), kind) for kind in recipe.kinds]
        kinds = [as_tried[key].only(chosen[key]) if kind.costly else kind for key, kind in keys if key in chosen]
        narrowed += [recipe._replace(kinds=kinds)] if kinds else []
    return narrowed


def fit_in_rounds(
    data: Training,
    kept: KeptColumns,
    sample: np.ndarray,
    situation: Situation,
    plan: Callable[[Situation], list[Recipe]],
    seed: int,
    runner: Runner,
) -> list[Entry]:
    """`data` has the caller's columns, and `sample` is from `stored_sample`."""
    n, width = len(data.y), max(situation.n_kept, WIDEST_VIEW * situation.ordered)
    sizes = trial_sizes(n, data.n_classes)
    trials = [_trial(data, kept, size, seed) for size in sizes]
    plans = [plan(replace(situation, group_counts=each.group_counts)) for each in trials] + [plan(situation)]
    recipes = plans[0]
    for trial, next_size, next_plan in zip(trials, [*sizes[1:], n], plans[1:]):
        entries = fit_entries(Recipes(trial, np.arange(len(trial.y)), recipes, seed), width, runner)
        recipes = _narrowed(next_plan, recipes, shortlist(recipes, entries, trial, count_kernels(next_size)))
    if len(sample) < n:
        return fit_entries(LargeRecipes(data, sample, recipes, seed, kept), width, runner)
    return fit_entries(Recipes(replace(data, X=kept.read(data.X)), sample, recipes, seed), width, runner)
