"""Writes the saved models of the current format. Existing files are evidence, and are never replaced.

python tests/models/write_saved.py
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from rpe._models.storage import VERSION
from scipy import sparse

import rpe
from rpe._fit import mixture, recipes

rng = np.random.default_rng(0)
y = np.arange(24) % 3
X = rng.standard_normal((24, 3)) + 1.5 * np.eye(3)[y]
frame, words, rows = (
    pd.DataFrame(X, columns=["a", "b", "$é_"]),
    np.array(["x", "y", "zü"])[y],
    rng.standard_normal((6, 3)),
)
small = dict(n_estimators=5, n_components=2, random_state=0)
# Few recipes, which between them use every view, keep the mixture small.
few = [recipes.Recipe(view) for view in ("raw", "clipped", "root", "shape")]
few += [recipes.Recipe("all", recipes.Settings("lda", 2, 10, 3, "axis", "loo", soft=True))]
mixture.plan_recipes = lambda *_: few
CASES = {
    "ensemble-lda": (rpe.RPEnsembleClassifier("lda", **small), X, y == 1),
    "ensemble-qda": (rpe.RPEnsembleClassifier("qda", voting="soft", standardize=True, **small), frame, words),
    "ensemble-knn": (rpe.RPEnsembleClassifier("knn", class_weight={0: 2}, **small), X, y),
    "ensemble-axis": (rpe.RPEnsembleClassifier("lda", projection="axis", **small), X, words.astype(object)),
    "mixture": (rpe.AutoRPEnsembleClassifier(random_state=0), X, y),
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
        estimator.fit(features, labels).save(path)
        path.with_suffix(".pickle").write_bytes(pickle.dumps(estimator, protocol=4))
        expected = {
            "rows": rows,
            "labels": estimator.model_.predict(rows),
            "probabilities": estimator.model_.predict_proba(rows),
        }
        path.with_suffix(".json").write_text(
            json.dumps({key: value.tolist() for key, value in expected.items()}) + "\n"
        )
