"""Fits the members of every view, and then their weights."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rpe._auto.distilling import without_rows
from rpe._auto.members.learner import MemberSet, Weight
from rpe._auto.model import Mixture
from rpe._auto.panel.plan import plan_panel
from rpe._auto.parts.part import Part
from rpe._auto.plan import plan_views
from rpe._auto.rounds import fit_in_rounds, stored_sample
from rpe._auto.rows import StoredRows
from rpe._auto.settings import AutoSettings
from rpe._auto.stacking import Stack, fit_stack, fold_scores
from rpe._auto.survey import take_survey
from rpe._inputs.table import dense_columns
from rpe._parallel import share_out
from rpe._scoring.fields import narrowest
from rpe._training.data import Training
from rpe._training.disclosure import LEAST_SUBJECTS
from rpe._training.replicate_weights import correlation_within_groups
from rpe._training.runner import Runner
from rpe._training.splits import deal_folds

#: With fewer rows times classes than this, stacking is mostly Python, and threads would only contend for its lock.
SERIAL_STACK = 400


class FittedMixture(NamedTuple):
    mixture: Mixture  # its scores are not yet calibrated
    report: list[dict[str, Any]]
    held_out: np.ndarray  # scores, from members and weights that were both fitted without the row
    rows: StoredRows  # those that it stores, or would with `keep_rows`


def _parts(member_sets: list[MemberSet], stack: Stack, rows: StoredRows) -> tuple[Part, ...]:
    parts, weights = [], [Weight(choice, float(factor)) for choice, factor in zip(stack.choices, stack.factors)]
    for member_set in member_sets:
        own, weights = weights[: len(member_set.members)], weights[len(member_set.members) :]
        if any(weight.factor for weight in own):
            parts.append(member_set.part(own, rows))
    return tuple(parts)


def _report(member_sets: list[MemberSet], stack: Stack, data: Training) -> list[dict[str, Any]]:
    members = [(member_set.view, member) for member_set in member_sets for member in member_set.members]
    report, row_weights = [], data.positive_weights()
    for m in sorted(np.flatnonzero(stack.factors), key=lambda m: -stack.weights[m]):
        view, member = members[m]
        scores = member.held_out[stack.choices[m]]
        stretched = (scores - np.average(scores, axis=0, weights=row_weights)) * stack.factors[m] / stack.weights[m]
        error = float(((stretched + data.priors).argmax(axis=1) != data.y).mean())
        weight = float(stack.weights[m] / stack.weights.sum())
        report.append({"name": member.name, "view": view.name, "weight": weight, "oob_error": error})
    return report


def _untested_stack(member_sets: list[MemberSet], data: Training) -> Stack:
    """The Gaussian kernels, or else the linear ones, with equal weights.

    A class of one group cannot be both learnt and held out. Unless two classes have more, held-out scores say nothing.
    """
    members = [member for member_set in member_sets for member in member_set.members]
    names = np.array([member.name for member in members], object)
    chosen = names == ("Gaussian kernel" if "Gaussian kernel" in names.tolist() else "linear kernel")
    weights = chosen / max(1, chosen.sum())
    return Stack([len(member.held_out) // 2 for member in members], weights, weights, data.priors)


def _stack_and_check(
    member_sets: list[MemberSet], data: Training, seed: int, n_threads: int
) -> tuple[Stack, np.ndarray]:
    """The stack, and each row's scores under one that was fitted without its fold."""
    members = [member for member_set in member_sets for member in member_set.members]
    families = [member.held_out for member in members]
    favourite = next((number for number, member in enumerate(members) if member.favoured), None)
    order, folds = np.random.default_rng(seed).permutation(len(data.y)), deal_folds(data, seed)
    held_out = np.empty((len(data.y), data.n_classes))

    def check(held: np.ndarray) -> None:
        held_out[held] = fold_scores(families, data, order, held, seed, favourite)

    jobs: list[Callable[[], Any]] = [lambda: fit_stack(families, data, order, seed, favourite)]
    n_threads = 1 if held_out.size < SERIAL_STACK else n_threads
    stack, *_ = share_out(jobs + [partial(check, folds == fold) for fold in np.unique(folds)], n_threads)
    can_be_tested = np.count_nonzero(data.group_counts > 1) >= 2
    return stack if can_be_tested else _untested_stack(member_sets, data), held_out


def fit_mixture(data: Training, settings: AutoSettings, runner: Runner) -> FittedMixture:
    """`data` has left the input stage."""
    seed = settings.seed
    (n, p), sample = data.X.shape, stored_sample(data, seed)
    kept, survey = take_survey(data, settings.ordered, seed)
    if data.groups is not None:
        within = correlation_within_groups(kept.read(data.X[sample]), np.arange(len(sample)), data.groups[sample])
        data = replace(data, correlation=within)
    plan = plan_views if settings.panel_size is None else plan_panel
    member_sets = fit_in_rounds(data, kept, sample, survey, plan, seed, runner)
    values = narrowest(dense_columns(data.X[sample], kept.columns))
    rows = StoredRows(values, data.y[sample], kept, data.scaling_weights(sample))
    stack, held_out = _stack_and_check(member_sets, data, seed, runner.n_threads)
    mixture = Mixture(
        n_features=p,
        n_classes=data.n_classes,
        kept=kept,
        parts=_parts(member_sets, stack, rows),
        intercept=stack.intercept,
        sharpness=1.0,
        rows=rows,
        mean=rows.mean if len(sample) == n else kept.read(data.columns.mean[None])[0],
    )
    report = _report(member_sets, stack, data)
    del member_sets  # the landmarks need about as much memory again
    if not settings.keep_rows:
        mixture = without_rows(mixture, data.group_of[sample], seed, runner.n_threads)
        if len(exposed := np.flatnonzero(data.group_counts < LEAST_SUBJECTS)):
            mixture = replace(mixture, exposed=exposed.astype(np.int64))
    return FittedMixture(mixture, report, held_out, rows)
