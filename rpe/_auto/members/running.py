"""Fits some views to some rows, on this machine's threads or on a cluster's workers."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rpe._auto.members.learner import Learner, MemberSet, Sample, Task
from rpe._auto.members.regression import N_FOLDS, FoldedFit, count_steps, fit_folded
from rpe._auto.rows import KeptColumns
from rpe._auto.survey import ViewPlan, keyed_seed
from rpe._auto.views.view import View
from rpe._limits import require_memory
from rpe._parallel import check_stop, join, share_out
from rpe._training.data import Training
from rpe._training.runner import Runner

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
class FitViews:
    """The operation "fit views a to b". It gives a member set for each learner of each."""

    data: Training  # of the kept columns
    sample: np.ndarray  # the rows that the mixture would store, which here is all of them
    view_plans: list[ViewPlan]
    seed: int

    def _look(self, view_plan: ViewPlan) -> tuple[View, Training]:
        view = view_plan.make_view(self.data.X, keyed_seed(self.seed, view_plan.name))
        return view, replace(self.data, X=view.transform(self.data.X))

    def _fit(self, view_plan: ViewPlan, learner: Learner, shared: SharedView, n_threads: int) -> MemberSet:
        (view, seen), seed = shared.take(), keyed_seed(self.seed, view_plan.name, learner.name)
        check_stop()
        return learner.fit(Task(view, seen, self.sample, seed, Runner(n_threads, local=True)))

    def count_steps(self) -> int:
        return sum(len(view_plan.learners) for view_plan in self.view_plans)

    def values_needed(self, width: int, n_threads: int) -> float:
        """Roughly, in float64, if the widest view has this many columns."""
        n, K = len(self.data.y), self.data.n_classes
        member_sets = sum(learner.values_kept(n, K) for view_plan in self.view_plans for learner in view_plan.learners)
        scratch = 2.8 * n * width + 6 * n**2 + 24 * n * K
        return 2 * self.data.X.size + member_sets + min(n_threads, self.count_steps()) * scratch

    def fit(
        self, view_plans: list[ViewPlan], n_threads: int, progress: Callable[[int], None] | None
    ) -> list[MemberSet]:
        each_has = max(1, n_threads // max(1, sum(len(view_plan.learners) for view_plan in view_plans)))
        jobs: list[Callable[[], MemberSet]] = []
        for view_plan in view_plans:
            shared = SharedView(partial(self._look, view_plan), len(view_plan.learners))
            jobs += [partial(self._fit, view_plan, learner, shared, each_has) for learner in view_plan.learners]
        return share_out(jobs, n_threads, progress)

    def __call__(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> list[MemberSet]:
        return self.fit(self.view_plans[first:last], n_threads, None)


@dataclass(frozen=True)
class FitViewsInPieces(FitViews):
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

    def _prepare(self, view_plan: ViewPlan) -> tuple[View, FoldedFit, list[Learner]]:
        """The view's view, its regressions, and the learners that need the view of every row at once."""
        view = view_plan.make_view(self.kept.read(self.data.X[self.sample]), keyed_seed(self.seed, view_plan.name))
        sample = Sample(view, self._see(view, self.sample), self.sample, self.data)
        by_learner = [learner.regressions(sample) for learner in view_plan.learners]
        regressions = [each for own in by_learner for each in own or []]
        others = [learner for learner, own in zip(view_plan.learners, by_learner) if own is None]
        return view, FoldedFit(regressions, partial(self._see, view), self.data, self.seed), others

    def _fit_whole_view(
        self, view_plan: ViewPlan, view: View, learners: list[Learner], n_threads: int
    ) -> list[MemberSet]:
        n, width = len(self.data.y), view.width(self.kept.count(self.data.X.shape[1]))
        require_memory(8 * n * width, ADVICE)
        seen, order = (
            replace(self.data, X=self._see(view, np.arange(n))),
            np.argsort(self.data.group_of, kind="stable"),
        )
        runner = Runner(n_threads, local=True)
        return [
            learner.fit(Task(view, seen, order, keyed_seed(self.seed, view_plan.name, learner.name), runner))
            for learner in learners
        ]

    def count_steps(self) -> int:
        return count_steps(len(self.view_plans)) + len(self.view_plans)

    def values_needed(self, width: int, n_threads: int) -> float:
        (n, K), m = (len(self.data.y), self.data.n_classes), len(self.sample)
        learners = [learner for view_plan in self.view_plans for learner in view_plan.learners]
        sums = len(learners) * (N_FOLDS + 3) * (m + K) ** 2 / 2
        return sum(learner.values_kept(n, K) for learner in learners) + sums + len(self.view_plans) * 3 * m * width

    def fit(
        self, view_plans: list[ViewPlan], n_threads: int, progress: Callable[[int], None] | None
    ) -> list[MemberSet]:
        prepared = share_out([partial(self._prepare, view_plan) for view_plan in view_plans], n_threads)
        fit_folded([folded for _, folded, _ in prepared if folded.regressions], n_threads, progress)
        member_sets = []
        for view_plan, (view, folded, others) in zip(view_plans, prepared):
            member_sets += folded.member_sets() + (
                self._fit_whole_view(view_plan, view, others, n_threads) if others else []
            )
            if progress:
                progress(1 if folded.regressions else 1 + count_steps(1))
        return member_sets


def fit_members(work: FitViews, widest_view: int, runner: Runner) -> list[MemberSet]:
    """The member sets of one view are adjacent."""
    require_memory(8 * work.values_needed(widest_view, runner.n_threads), ADVICE)
    if runner.has_workers:
        with runner.progress(len(work.view_plans), "view") as runner:
            return join(runner.map(work, len(work.view_plans)))
    with runner.progress(work.count_steps(), "step" if isinstance(work, FitViewsInPieces) else "member") as runner:
        return work.fit(work.view_plans, runner.n_threads, runner.advance)
