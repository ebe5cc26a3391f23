"""How near `explain` comes to Shapley values found by brute force: python benchmarks/explanations.py

Each model is fitted to 200 rows of eight features, and explains 50 other rows.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer

import rpe

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from reference.shapley import shapley_values

rng, (tumours, diagnoses) = np.random.default_rng(0), load_breast_cancer(return_X_y=True)
picked, noise = rng.permutation(len(diagnoses))[:250], rng.standard_normal((250, 8))
DATA = {
    "independent": (noise, noise[:, :4] @ [2, -1, 1, 0.5] + noise[:, 4] ** 2 + rng.standard_normal(250) > 1),
    "breast cancer": (tumours[picked, ::4], diagnoses[picked]),
}
MODELS = {
    "self-tuning": rpe.AutoRPEnsembleClassifier(),
    **{f"ensemble, {base}": rpe.RPEnsembleClassifier(base, standardize=True) for base in ("lda", "qda", "knn")},
}

print("| model |", *(f"{name} |" for name in DATA), end="\n|---|" + "---|" * len(DATA) + "\n")
for name, model in MODELS.items():
    print(f"| {name} |", end="")
    for X, y in DATA.values():
        ours = model.set_params(random_state=0).fit(X[:200], y[:200]).explain(X[200:]).values
        exact = shapley_values(model.decision_function, X[200:], X[:200].mean(axis=0))
        correlation = np.corrcoef(ours.ravel(), exact.ravel())[0, 1]
        print(f" {correlation:.2f}, {np.abs(ours - exact).sum() / np.abs(exact).sum():.0%} |", end="")
    print()
