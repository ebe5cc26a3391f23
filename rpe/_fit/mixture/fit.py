"""Fits the self-tuning classifier: every recipe, then the weights, then the probabilities."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rpe._fit.calibration import fit_weights
from rpe._fit.data import Training
from rpe._fit.mixture.members import Award, Entrant, Entry
from rpe._fit.mixture.recipes import Recipe, choose_columns, plan_recipes
from rpe._fit.mixture.stacking import Stack, cross_validated_scores, fit_stack
from rpe._fit.runner import Runner
from rpe._models.mixture.mixture import Mixture
from rpe._models.mixture.parts import Part
from rpe._models.mixture.summary import Summary
from rpe._models.mixture.views import Clipped, KeptColumns
from rpe._parallel import join
from rpe._tables.table import Data


class FittedMixture(NamedTuple):
    mixture: Mixture
    report: list[dict[str, Any]]
    held_out: np.ndarray  # scores that are honest about the weights too
    summary: Summary


@dataclass(frozen=True)
class Recipes:
    """The operation "fit recipes a to b". It gives each one's entry, and the deviations of its view's columns."""

    X: Data
    y: np.ndarray
    class_weights: np.ndarray
    kept: KeptColumns
    recipes: list[Recipe]
    seed: int

    def __call__(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> list[tuple[Entry, np.ndarray]]:
        return self.fit(first, last, Runner(n_threads, local=True))

    def fit(self, first: int, last: int, runner: Runner) -> list[tuple[Entry, np.ndarray]]:
        results, view, quiet = [], None, replace(runner, bar=None)
        for number in range(first, last):
            recipe = self.recipes[number]
            if recipe.view is not view:
                view = recipe.view
                seen = Training(view.of(self.X, self.kept), self.y, self.class_weights)
            entry = recipe.kind.fit(view, seen, recipe.seed(self.seed), quiet)
            results.append((entry, seen.columns.deviation.copy()))
            runner.advance(1)
        return results


def _parts(entries: list[Entry], stack: Stack) -> tuple[list[Part], list[np.ndarray]]:
    """The parts of the entries that won weight, and the weights of the members in each."""
    parts, weights, first = [], [], 0
    for entry in entries:
        own = range(first, first + len(entry.entrants))
        first = own.stop
        if winners := [i for i in own if stack.factors[i]]:
            parts.append(entry.part([Award(stack.choices[i], float(stack.factors[i])) for i in own]))
            weights.append(stack.weights[winners])
    return parts, weights


def _report(entries: list[Entry], stack: Stack, Y: np.ndarray, row_weights: np.ndarray) -> list[dict[str, Any]]:
    entrants = [(entry.view, entrant) for entry in entries for entrant in entry.entrants]
    report, rows = [], np.arange(len(Y))
    for i in sorted(np.flatnonzero(stack.factors), key=lambda i: -stack.weights[i]):
        view, entrant = entrants[i]
        scores = entrant.held_out[stack.choices[i]]
        centred = (scores - np.average(scores, axis=0, weights=row_weights)) * stack.factors[i] / stack.weights[i]
        right = Y[rows, (centred + np.average(Y, axis=0, weights=row_weights)).argmax(axis=1)]
        weight, error = float(stack.weights[i] / stack.weights.sum()), float(1 - right.mean())
        report.append({"name": entrant.name, "view": view.name, "weight": weight, "oob_error": error})
    return report


def _untested_stack(entrants: list[Entrant], priors: np.ndarray) -> Stack:
    """With one row a class nothing can be held out, so the Gaussian kernels, least shrunk, weigh equally."""
    chosen = np.array([each.name == "Gaussian kernel" for each in entrants])
    weights = chosen / max(1, chosen.sum())
    return Stack([0] * len(entrants), weights, weights, priors)


def fit_mixture(data: Training, seed: int, runner: Runner) -> FittedMixture:
    (n, p), K, kept = data.X.shape, data.n_classes, choose_columns(data)
    clipped = Clipped.fit(kept.read(data.X))
    recipes = plan_recipes(n, p, len(kept.columns), clipped)
    work = Recipes(data.X, data.y, data.class_weights, kept, recipes, seed)
    with runner.progress(len(recipes), "recipe") as runner:
        results = join(runner.map(work, len(recipes))) if runner.has_workers else work.fit(0, len(recipes), runner)
    entries = [entry for entry, _ in results]
    entrants = [entrant for entry in entries for entrant in entry.entrants]
    families, Y, row_weights = [each.held_out for each in entrants], np.eye(K)[data.y], data.class_weights[data.y]
    order = np.random.default_rng(seed).permutation(n)
    stack = fit_stack(families, Y, row_weights, order, seed)
    if n == K:
        stack = _untested_stack(entrants, data.class_weights / data.class_weights.sum())
    held_out = cross_validated_scores(families, Y, row_weights, order, seed)
    parts, part_weights = _parts(entries, stack)
    mixture = Mixture(
        n_features=p,
        n_classes=K,
        kept=kept,
        clipped=clipped,
        parts=tuple(parts),
        intercept=stack.intercept,
        sharpness=float(fit_weights(held_out, data.y, row_weights, np.full(K, 1 / K))[0]),
    )
    used = {part.view.name for part in parts}
    deviations = {entry.view.name: deviation for entry, deviation in results if entry.view.name in used}
    summary = Summary(part_weights=part_weights, deviations=deviations, counts=data.counts)
    return FittedMixture(mixture, _report(entries, stack, Y, row_weights), held_out, summary)
