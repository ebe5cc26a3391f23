"""Fits the self-tuning classifier: every recipe, and then the weights."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rpe._fit.data import Training
from rpe._fit.mixture.columns import choose_columns
from rpe._fit.mixture.correlated import find_correlated
from rpe._fit.mixture.members import Award, Entry
from rpe._fit.mixture.order import are_aligned, looks_ordered, may_be_ordered
from rpe._fit.mixture.recipes import plan_recipes
from rpe._fit.mixture.rounds import fit_in_rounds, stored_sample
from rpe._fit.mixture.situation import Recipe, Situation
from rpe._fit.mixture.stacking import Stack, fit_stack, fold_scores
from rpe._fit.replicate_weights import correlation_within_groups
from rpe._fit.runner import Runner
from rpe._fit.splits import deal_folds, evenly_replicated
from rpe._models.mixture.mixture import Mixture
from rpe._models.mixture.parts import Part
from rpe._models.mixture.rows import KeptColumns, StoredRows, narrowest
from rpe._parallel import share_out
from rpe._tables.table import dense_columns, evenly_spaced, is_sparse

#: The rows that the order of the columns is judged from. More cost time, and seldom change the answer.
SURVEYED_ROWS = 100
#: The rows that correlations between columns are measured on. More find weaker ones, and cost time in proportion.
CORRELATED_ROWS = 600
#: With fewer rows times classes than this, stacking is mostly Python, and threads would only contend for its lock.
SERIAL_STACK = 400


class FittedMixture(NamedTuple):
    mixture: Mixture  # its scores are not yet calibrated
    report: list[dict[str, Any]]
    held_out: np.ndarray  # scores, from members and weights that were both fitted without the row
    rows: StoredRows  # those that it stores, or would with `keep_rows`


def _parts(entries: list[Entry], stack: Stack, rows: StoredRows | None) -> tuple[Part, ...]:
    parts, awards = [], [Award(choice, float(factor)) for choice, factor in zip(stack.choices, stack.factors)]
    for entry in entries:
        own, awards = awards[: len(entry.entrants)], awards[len(entry.entrants) :]
        if any(award.factor for award in own):
            parts.append(entry.part(own, rows))
    return tuple(parts)


def _report(entries: list[Entry], stack: Stack, data: Training) -> list[dict[str, Any]]:
    entrants = [(entry.view, entrant) for entry in entries for entrant in entry.entrants]
    report, row_weights = [], data.positive_weights()
    for m in sorted(np.flatnonzero(stack.factors), key=lambda m: -stack.weights[m]):
        view, entrant = entrants[m]
        scores = entrant.held_out[stack.choices[m]]
        stretched = (scores - np.average(scores, axis=0, weights=row_weights)) * stack.factors[m] / stack.weights[m]
        error = float(((stretched + data.priors).argmax(axis=1) != data.y).mean())
        weight = float(stack.weights[m] / stack.weights.sum())
        report.append({"name": entrant.name, "view": view.name, "weight": weight, "oob_error": error})
    return report


def _untested_stack(entries: list[Entry], data: Training) -> Stack:
    """The Gaussian kernels, or else the linear ones, with equal weights.

    A class of one group cannot be both learnt and held out. Unless two classes have more, held-out scores say nothing.
    """
    entrants = [entrant for entry in entries for entrant in entry.entrants]
    names = np.array([entrant.name for entrant in entrants], object)
    chosen = names == ("Gaussian kernel" if "Gaussian kernel" in names.tolist() else "linear kernel")
    weights = chosen / max(1, chosen.sum())
    return Stack([len(entrant.held_out) // 2 for entrant in entrants], weights, weights, data.priors)


def _stack_and_check(entries: list[Entry], data: Training, seed: int, n_threads: int) -> tuple[Stack, np.ndarray]:
    """The stack, and each row's scores under one that was fitted without its fold."""
    entrants = [entrant for entry in entries for entrant in entry.entrants]
    families = [entrant.held_out for entrant in entrants]
    favourite = next((number for number, entrant in enumerate(entrants) if entrant.favoured), None)
    order, folds = np.random.default_rng(seed).permutation(len(data.y)), deal_folds(data, seed)
    held_out = np.empty((len(data.y), data.n_classes))

    def check(held: np.ndarray) -> None:
        held_out[held] = fold_scores(families, data, order, held, seed, favourite)

    jobs: list[Callable[[], Any]] = [lambda: fit_stack(families, data, order, seed, favourite)]
    n_threads = 1 if held_out.size < SERIAL_STACK else n_threads
    stack, *_ = share_out(jobs + [partial(check, folds == fold) for fold in np.unique(folds)], n_threads)
    can_be_tested = np.count_nonzero(data.group_counts > 1) >= 2
    return stack if can_be_tested else _untested_stack(entries, data), held_out


def _survey(data: Training, ordered: bool | None, keep_rows: bool, seed: int) -> tuple[KeptColumns, Situation]:
    (n, p), kept = data.X.shape, choose_columns(data, keep_constant=False)
    rows = evenly_replicated(data)
    some_rows = data.X[rows[evenly_spaced(len(rows), SURVEYED_ROWS)]]
    maybe_ordered = False
    if ordered is None:
        ordered = data.layout is not None or looks_ordered(kept.read(some_rows))
        maybe_ordered = not ordered and may_be_ordered(kept.read(some_rows))
    # One channel of one length is a table of signals, which may be spectra.
    layout = data.layout if ordered and data.layout and data.layout.length < p else None
    if ordered or data.layout:
        kept = choose_columns(data, keep_constant=True)
    situation = Situation(
        group_counts=data.group_counts,
        n_kept=kept.count(p),
        ordered=ordered,
        aligned=ordered and not layout and are_aligned(kept.read(some_rows)),
        mostly_zeros=bool(2 * np.count_nonzero(data.X.data if is_sparse(data.X) else data.X) < n * p),
        keep_rows=keep_rows,
        maybe_ordered=maybe_ordered,
        layout=layout,
    )
    if not situation.ordered and not situation.mostly_zeros:
        correlated = find_correlated(kept.read(data.X[rows[evenly_spaced(len(rows), CORRELATED_ROWS)]]), seed)
        situation = replace(situation, correlated=correlated)
    return kept, situation


def fit_mixture(
    data: Training,
    *,
    ordered: bool | None,
    keep_rows: bool,
    seed: int,
    runner: Runner,
    plan: Callable[[Situation], list[Recipe]] | None = None,
) -> FittedMixture:
    """`ordered` is None to judge from X. `plan` gives other recipes than the usual ones."""
    (n, p), sample = data.X.shape, stored_sample(data, seed)
    kept, situation = _survey(data, ordered, keep_rows, seed)
    if data.groups is not None:
        within = correlation_within_groups(kept.read(data.X[sample]), np.arange(len(sample)), data.groups[sample])
        data = replace(data, correlation=within)
    entries = fit_in_rounds(data, kept, sample, situation, plan or plan_recipes, seed, runner)
    values = narrowest(dense_columns(data.X[sample], kept.columns))
    rows = StoredRows(values, data.y[sample], kept, data.scaling_weights(sample))
    stack, held_out = _stack_and_check(entries, data, seed, runner.n_threads)
    mixture = Mixture(
        n_features=p,
        n_classes=data.n_classes,
        kept=kept,
        parts=_parts(entries, stack, rows if keep_rows else None),
        intercept=stack.intercept,
        sharpness=1.0,
        rows=rows if keep_rows else None,
        mean=rows.mean if len(sample) == n else kept.read(data.columns.mean[None])[0],
    )
    return FittedMixture(mixture, _report(entries, stack, data), held_out, rows)
