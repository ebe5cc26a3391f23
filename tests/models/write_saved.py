"""Writes the saved models of the current format. Existing files are evidence, and are never replaced.

python tests/models/write_saved.py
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
from rpe._fit.mixture import fit, recipes
from rpe._fit.mixture.stacking import Stack
from rpe._format.migrations import VERSION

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


def one_of_each(situation):
    """Small recipes, which between them use every view and every kind of part."""
    kernels, linear = situation.kernels("Gaussian"), situation.kernels()
    convolutions = partial(recipes.Convolutions.fit, n_panels=1, differences=True)
    cosines = partial(recipes.Cosines.fit, make_inner=recipes.Clipped.fit, count=4)
    return [
        recipes._fixed(recipes.Raw(), linear),
        recipes._fixed(recipes.Standardised(), [recipes.SparseRidgeKind()]),
        recipes._fixed(recipes.Root(), situation.ensemble("qda", "axis", d=2, n_blocks=10, n_candidates=2)),
        recipes._fixed(recipes.Shape(), kernels),
        recipes._fixed(recipes.Derivative(order=1, window=3, unit_variance=True), linear),
        recipes.Recipe("presence", recipes.Presence.fit, linear),
        recipes.Recipe("convolutions", convolutions, kernels),
        recipes.Recipe("cosines", cosines, linear),
    ]


def equal_weights(families, data, *_):
    weights = np.full(len(families), 1 / len(families))
    return Stack([len(family) - 1 for family in families], weights, weights, data.counts / len(data.y))


fit.plan_recipes, fit.fit_stack = one_of_each, equal_weights
rpe._fit.mixture.sparse_ridge.SIZES = (1,)
CASES = {
    "ensemble-lda": (rpe.RPEnsembleClassifier("lda", **small), X, y == 1),
    "ensemble-qda": (rpe.RPEnsembleClassifier("qda", voting="soft", standardize=True, **small), frame, words),
    "ensemble-knn": (rpe.RPEnsembleClassifier("knn", class_weight={0: 2}, **small), X, y),
    "ensemble-axis": (rpe.RPEnsembleClassifier("lda", projection="axis", **small), X, words.astype(object)),
    "mixture": (rpe.AutoRPEnsembleClassifier(random_state=0), holes, y),
    "mixture-no-rows": (rpe.AutoRPEnsembleClassifier(keep_rows=False, random_state=0), X, y == 1),
    "forest-random": (rpe.PurelyRandomForestClassifier(5, n_cuts=9, random_state=0), X, y - 1.0),
    "forest-scale-invariant": (rpe.ScaleInvariantForestClassifier(5, n_cuts=9, random_state=0), X, y),
    "forest-breiman": (rpe.BreimanForestClassifier(5, random_state=0), X, y.astype(np.uint8)),
    "neighbors-bagged": (rpe.BaggedNeighborClassifier(), X, y),
    "neighbors-sparse": (rpe.PerturbedNeighborClassifier(), sparse.csr_array(X * (X > 0)), y),
    "neighbors-layered": (rpe.LayeredNeighborClassifier(), X, y),
}

folder = Path(__file__).parent / "saved" / f"v{VERSION}"
folder.mkdir(parents=True, exist_ok=True)
for name, (estimator, features, labels) in CASES.items():
    if not (path := folder / f"{name}.rpe").exists():
        estimator.fit(features, labels).save(path, metadata={"case": name})
        path.with_suffix(".pickle").write_bytes(pickle.dumps(estimator, protocol=4))
        predictions, probabilities = estimator.model_.predict(rows), estimator.model_.predict_proba(rows)
        expected = {"rows": rows.tolist(), "labels": predictions.tolist(), "probabilities": probabilities.tolist()}
        path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
        path.with_suffix(".shown.json").write_text(json.dumps(shown(estimator, rows, predictions)) + "\n")
