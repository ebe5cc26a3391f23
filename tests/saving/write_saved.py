"""Writes the saved models of the current format. Existing files are evidence, and are never replaced.

python tests/saving/write_saved.py

A file stores training rows and not what the views and kernels make of them. The wide cases pin that rebuilding, much of
which three columns cannot show: dilated and unpadded filters, long windows, constant columns and the kernels' scaling.
"""

import json
import pickle
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

sys.path.insert(0, str(Path(__file__).parents[1]))


import rpe
from reference.outputs import shown
from reference.windows import gestures, padded
from rpe._auto import mixture as fit
from rpe._auto import plan as plans
from rpe._auto import plan_signals
from rpe._auto.members import sparse_ridge
from rpe._auto.stacking import Stack
from rpe._auto.views.axes import find_components
from rpe._auto.views.clipped import fit_clipped
from rpe._auto.views.correlated import Correlated
from rpe._auto.views.filters import draw_convolutions
from rpe._auto.views.presence import fit_presence
from rpe._auto.views.ranks import fit_ranks
from rpe._io.version import VERSION

rng = np.random.default_rng(0)
y = np.arange(24) % 3
X = rng.standard_normal((24, 3)) + 1.5 * np.eye(3)[y]
frame, words, rows = (
    pd.DataFrame(X, columns=["a", "b", "$é_"]),
    np.array(["x", "y", "zü"])[y],
    rng.standard_normal((6, 3)),
)
small = dict(n_estimators=5, n_components=2, random_state=0)
holes = np.where(rng.random(X.shape) < 0.1, np.nan, X)


def few_components(rows, seed):
    return find_components(rows, np.arange(len(rows)), 4, 0)


def one_of_each(survey):
    """Small plans, which between them use every view and every kind of part."""
    kernels, linear = survey.kernels("Gaussian"), survey.kernels()
    convolutions = partial(draw_convolutions, n_packs=1, smoothed=False)
    return [
        plans.fixed(plans.Raw(), linear),
        plans.fixed(plans.Standardised(), [plans.SparseRidgeLearner()]),
        plans.fixed(plans.Root(), survey.ensemble("qda", "axis", d=2, n_blocks=10, n_candidates=2)),
        plans.fixed(plans.Shape(), kernels),
        plans.fixed(plan_signals.Derivative(order=1, window=3, unit_variance=True), linear),
        plans.ViewPlan("presence", fit_presence, linear),
        plans.ViewPlan("ranks", fit_ranks, linear),
        plans.ViewPlan("components", few_components, linear),
        plans.ViewPlan("convolutions", convolutions, kernels),
    ]


def equal_weights(families, data, *_):
    weights = np.full(len(families), 1 / len(families))
    return Stack([len(family) - 1 for family in families], weights, weights, data.counts / len(data.y))


fit.fit_stack = equal_weights
CASES = {
    "ensemble-lda": (rpe.RPEnsembleClassifier("lda", **small), X, y == 1),
    "ensemble-qda": (rpe.RPEnsembleClassifier("qda", voting="soft", standardize=True, **small), frame, words),
    "ensemble-knn": (rpe.RPEnsembleClassifier("knn", class_weight={0: 2}, **small), X, y),
    "ensemble-axis": (rpe.RPEnsembleClassifier("lda", projection="axis", **small), X, words.astype(object)),
    "mixture": (rpe.AutoRPEnsembleClassifier(keep_rows=True, random_state=0), holes, y),
    "mixture-no-rows": (rpe.AutoRPEnsembleClassifier(keep_rows=False, random_state=0), X, y == 1),
    "forest-random": (rpe.PurelyRandomForestClassifier(5, n_cuts=9, random_state=0), X, y - 1.0),
    "forest-scale-invariant": (rpe.ScaleInvariantForestClassifier(5, n_cuts=9, random_state=0), X, y),
    "forest-breiman": (rpe.BreimanForestClassifier(5, random_state=0), X, y.astype(np.uint8)),
    "neighbors-bagged": (rpe.BaggedNeighborClassifier(), X, y),
    "neighbors-sparse": (rpe.PerturbedNeighborClassifier(), sparse.csr_array(X * (X > 0)), y),
    "neighbors-layered": (rpe.LayeredNeighborClassifier(), X, y),
}


def wide_table(n, seed, gaps=0.0):
    """Counts along a curve, with three classes. The columns differ in spread, and two of them never vary."""
    rng, y, axis = np.random.default_rng(seed), np.arange(n) % 3, np.linspace(0, 1, 260)
    peaks = np.exp(-(((axis - np.array([0.2, 0.5, 0.7])[y, None]) / 0.04) ** 2))
    drift = rng.normal(0, 0.2, (n, 3)) @ np.cos(np.outer([0, 5, 11], axis))
    counts = rng.poisson(np.exp(1 + 2.5 * np.sin(9 * axis) + 0.5 * peaks + drift)).astype(float)
    counts[:, 7], counts[:, 100] = 0, 3
    return np.where(rng.random(counts.shape) < gaps, np.nan, counts), y


def wide_rows(gaps):
    """Ordinary rows, then one that varies where training did not, a blank, and one whose scores reach their limit."""
    rows = wide_table(9, seed=1)[0]
    rows[6, [7, 100]], rows[7], rows[8] = 9, 0, 30 * rows[8]
    if gaps:
        rows[1, ::10] = rows[2, 30:200] = rows[3] = np.nan
    return rows


def every_view(survey):
    """Kernels on each view. One view has a linear kernel alone."""
    kernels = survey.kernels("Gaussian")
    fixed = [plans.Standardised(), plans.Root(), plans.Shape()]
    fixed += [
        plan_signals.Derivative(1, 7, unit_variance=False),
        plan_signals.Derivative(2, 21, unit_variance=True),
    ]
    fitted = {
        "clipped": fit_clipped,
        "presence": fit_presence,
        "ranks": fit_ranks,
        "components": few_components,
        "convolutions": partial(draw_convolutions, n_packs=3, smoothed=True),
    }
    return [
        plans.fixed(plans.Raw(), [*survey.kernels(), plans.SparseRidgeLearner()]),
        *(plans.fixed(view, kernels) for view in fixed),
        *(plans.ViewPlan(name, make_view, kernels) for name, make_view in fitted.items()),
    ]


def correlated_view(survey):
    view = Correlated(np.arange(3, 250, 5), np.linspace(1, 0.1, 50))
    return [plans.fixed(view, survey.kernels("Gaussian"))]


def every_base(survey):
    few = partial(survey.ensemble, d=3, n_blocks=20, n_candidates=2)
    return [
        plans.fixed(plans.Raw(), survey.ensemble("qda", "haar", d=2, n_blocks=10, n_candidates=2)),
        plans.fixed(plans.Standardised(), few("lda", "axis") + few("knn", "axis")),
        plans.fixed(plans.Root(), few("qda", "axis")),
    ]


def window_views(survey, n_packs):
    """The usual convolutions, with few packs, and the other views that read channels."""
    planned = plan_signals.plan_windows(survey, survey.layout)
    convolutions = [each for each in planned if "convolutions" in each.name]
    few = [each._replace(make_view=partial(each.make_view, n_packs=n_packs)) for each in convolutions]
    others = [each for each in planned if each.name in ("quantiles", "covariance", "summaries")]
    return [each._replace(learners=survey.kernels("Gaussian")) for each in [*few, *others]]


def window_rows(lengths):
    """Shorter and longer than in training, with a short gap, a long one and a lost channel, and last an empty one."""
    rows = padded(gestures(5, 1, lengths)[0])
    rows[1, 0, 3] = rows[2, 1, 2:12] = rows[3, 2] = rows[4] = np.nan
    return rows


#: The plans, the estimator's arguments, the fraction of training values that are missing, and the number of classes.
WIDE_CASES = {
    "mixture-kernels": (every_view, dict(ordered=False, keep_rows=True), 0, 3),
    "mixture-ensembles": (every_base, dict(ordered=False), 0, 3),
    "mixture-correlated": (correlated_view, dict(ordered=False), 0, 3),
    "mixture-gaps": (every_view, dict(ordered=True, keep_rows=True), 0.05, 2),
    "mixture-no-rows": (every_view, dict(ordered=True, keep_rows=False), 0.05, 2),
}


def write(path, estimator, features, labels, rows, n_shown=None, batches=None, groups=None):
    """The plots and explanations are those of the first `n_shown` rows, or of all.

    With `batches`, the model is adapted to the first of them and to other class shares.
    """
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    keywords = {name: each for name, each in (("batches", batches), ("groups", groups)) if each is not None}
    estimator.fit(features, labels, **keywords)
    if batches is not None:
        estimator.model_ = estimator.model_.adapt(features[batches == 0], class_shares=[0.2, 0.3, 0.5])
    estimator.save(path, metadata={"case": path.stem})
    path.with_suffix(".pickle").write_bytes(pickle.dumps(estimator, protocol=4))
    predictions, probabilities = estimator.model_.predict(rows), estimator.model_.predict_proba(rows)
    expected = {"rows": rows.tolist(), "labels": predictions.tolist(), "probabilities": probabilities.tolist()}
    path.with_suffix(".json").write_text(json.dumps(expected | {"n_shown": n_shown}) + "\n")
    numbers = shown(pickle.loads(pickle.dumps(estimator)), rows[:n_shown], predictions[:n_shown])
    rounded = {name: np.round(values, 10).tolist() for name, values in numbers.items()}
    path.with_suffix(".shown.json").write_text(json.dumps(rounded) + "\n")


folder = Path(__file__).parent / "saved" / f"v{VERSION}"
fit.plan_views, sparse_ridge.SIZES = one_of_each, (1,)
for name, case in CASES.items():
    write(folder / f"{name}.rpe", *case, rows)
reads, new_reads = np.round(3 * holes**2), np.round(3 * rows**2)
new_reads[0, 1] = np.nan
adapted = rpe.AutoRPEnsembleClassifier(counts=True, random_state=0)
write(folder / "mixture-adapted.rpe", adapted, reads, y, new_reads, batches=np.arange(24) % 2)
subject = np.repeat(np.arange(12), 1 + 2 * (y[:12] == 1))
replicated = (
    rpe.AutoRPEnsembleClassifier(keep_rows=True, random_state=0),
    X[subject] + X[: len(subject)] / 4,
    y[subject],
)
write(folder / "mixture-replicates.rpe", *replicated, rows, groups=subject)
sparse_ridge.SIZES = (5, 20)
for name, (plan, options, gaps, n_classes) in WIDE_CASES.items():
    fit.plan_views, (counts, classes) = plan, wide_table(40, seed=0, gaps=gaps)
    estimator = rpe.AutoRPEnsembleClassifier(random_state=0, **options)
    write(folder / "wide" / f"{name}.rpe", estimator, counts, classes % n_classes, wide_rows(gaps), n_shown=2)
WINDOW_CASES = [(folder, 1, (16, 16), (16, 20)), (folder / "wide", 3, (30, 90), (25, 165))]
for path, n_packs, lengths, new_lengths in WINDOW_CASES:
    fit.plan_views, (windows, classes) = partial(window_views, n_packs=n_packs), gestures(12, 0, lengths)
    estimator = rpe.AutoRPEnsembleClassifier(missing="fill", random_state=0)
    write(path / "mixture-windows.rpe", estimator, windows, classes, window_rows(new_lengths), n_shown=2)
