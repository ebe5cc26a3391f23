"""Spends a large study's time on the members that can win.

A kernel costs the cube of its rows, and most kernels get no weight. So every member is first tried on a few hundred
rows, and each later round fits fewer members to more rows. The last round has all the rows.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rpe._auto.members.learner import MemberSet
from rpe._auto.members.running import FitViews, FitViewsInPieces, fit_members
from rpe._auto.rows import KeptColumns
from rpe._auto.stacking import rank_members
from rpe._auto.survey import Survey, ViewPlan
from rpe._training.data import Training
from rpe._training.runner import Runner
from rpe._training.splits import part_of, sample_rows

#: The rows of the trial rounds. More choose better, and cost as their cube. A round is held only if the study has
#: WORTH_A_TRIAL times its rows, since otherwise it would cost more than it saved.
TRIAL_ROWS, WORTH_A_TRIAL = (250, 800), 1.75
#: A trial has this many rows for each class, even if it must leave classes out. With fewer, a held-out row would have
#: hardly any of its class to go by.
LEAST_PER_CLASS = 4
#: A round of 1,000 rows fits this many kernels. The number falls as the rows to the power 1.5, but not below
#: LEAST_KERNELS. The last round has at most MOST_KERNELS. More hardly better the mixture, and cost time in proportion.
KERNELS_AT_1000, LEAST_KERNELS, MOST_KERNELS = 12, 3, 6
#: A study of up to MOST_EXACT_ROWS is fitted exactly, and stored whole. A larger one stores N_LANDMARKS rows, for
#: about the same time. More landmarks follow finer boundaries, and cost their square in time.
MOST_EXACT_ROWS, N_LANDMARKS = 3000, 1800
#: The convolutions give about this many columns.
WIDEST_VIEW = 6000

#: By the names of a view and of a learner in it: the members that go on, with their variants' held-out losses.
Shortlist = dict[tuple[str, str], dict[int, np.ndarray]]


def stored_sample(data: Training, seed: int) -> np.ndarray:
    """The rows that a mixture stores, if it stores any."""
    return sample_rows(data, MOST_EXACT_ROWS if len(data.y) <= MOST_EXACT_ROWS else N_LANDMARKS, seed)


def trial_sizes(n_rows: int) -> list[int]:
    return [size for size in TRIAL_ROWS if WORTH_A_TRIAL * size < n_rows]


def count_kernels(n_rows: int) -> int:
    return max(LEAST_KERNELS, round(KERNELS_AT_1000 * (1000 / n_rows) ** 1.5))


def _trial(data: Training, kept: KeptColumns, n_rows: int, seed: int) -> Training:
    """A sample of the kept columns, whose classes weigh what they do in the study."""
    classes = np.sort(np.argsort(-data.priors, kind="stable")[: n_rows // LEAST_PER_CLASS])
    among = np.flatnonzero(np.isin(data.y, classes))
    some = part_of(data, among, with_X=False)
    assert some is not None
    rows = sample_rows(some, n_rows, seed)
    trial = replace(some.take(rows, with_X=False), X=kept.read(data.X[among[rows]]))
    class_weights = some.priors / np.bincount(trial.y, trial.evidence)
    return replace(trial, class_weights=class_weights / class_weights.max())


def shortlist(view_plans: list[ViewPlan], member_sets: list[MemberSet], data: Training, n_kernels: int) -> Shortlist:
    """The most useful members: up to `n_kernels` costly ones, and as many others, of those that rank above the last."""
    learners = [(view_plan.name, learner) for view_plan in view_plans for learner in view_plan.learners]
    places = [
        (*learners[e], number) for e, member_set in enumerate(member_sets) for number in range(len(member_set.members))
    ]
    families = [member.held_out for member_set in member_sets for member in member_set.members]
    chosen: Shortlist = {}
    room = {True: n_kernels, False: n_kernels}
    for best, losses in rank_members(families, data):
        view_name, learner, number = places[best]
        if room[learner.costly] and room[True]:
            chosen.setdefault((view_name, learner.name), {})[number] = losses
            room[learner.costly] -= 1
    return chosen


def _narrowed(planned: list[ViewPlan], tried: list[ViewPlan], chosen: Shortlist) -> list[ViewPlan]:
    """The chosen learners. A costly one is narrowed as it was tried, and the others are set for the new rows."""
    as_tried = {(view_plan.name, learner.name): learner for view_plan in tried for learner in view_plan.learners}
    narrowed = []
    for view_plan in planned:
        keys = [((view_plan.name, learner.name), learner) for learner in view_plan.learners]
        learners = [
            as_tried[key].only(chosen[key]) if learner.costly else learner for key, learner in keys if key in chosen
        ]
        narrowed += [view_plan._replace(learners=learners)] if learners else []
    return narrowed


def fit_in_rounds(
    data: Training,
    kept: KeptColumns,
    sample: np.ndarray,
    survey: Survey,
    plan: Callable[[Survey], list[ViewPlan]],
    seed: int,
    runner: Runner,
) -> list[MemberSet]:
    """`data` has the caller's columns, and `sample` is from `stored_sample`."""
    n, width = len(data.y), max(survey.n_kept, WIDEST_VIEW * survey.ordered)
    sizes = trial_sizes(n)
    trials = [_trial(data, kept, size, seed) for size in sizes]
    plans = [plan(replace(survey, group_counts=each.group_counts)) for each in trials] + [plan(survey)]
    view_plans = plans[0]
    for trial, next_size, next_plan in zip(trials, [*sizes[1:], n], plans[1:]):
        member_sets = fit_members(FitViews(trial, np.arange(len(trial.y)), view_plans, seed), width, runner)
        n_kernels = count_kernels(next_size) if next_size < n else min(count_kernels(n), MOST_KERNELS)
        view_plans = _narrowed(next_plan, view_plans, shortlist(view_plans, member_sets, trial, n_kernels))
    if len(sample) < n:
        return fit_members(FitViewsInPieces(data, sample, view_plans, seed, kept), width, runner)
    return fit_members(FitViews(replace(data, X=kept.read(data.X)), sample, view_plans, seed), width, runner)
