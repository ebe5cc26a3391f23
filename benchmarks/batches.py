"""Error in a new batch, on studies that are divided into made-up batches.

python benchmarks/batches.py FILE.npz...

Each file holds X and y. Every batch gets its own shift and scale of each column, except in the design "alike". The new
batch has the training rows' mix of classes. The baseline is logistic regression on each batch's z-scores.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.preprocessing import scale

import rpe

Design = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def thirds(key: np.ndarray) -> np.ndarray:
    return 3 * key.argsort().argsort() // len(key)


DESIGNS: dict[str, Design] = {
    "alike": lambda y, rng: thirds(rng.random(len(y))),
    "lopsided": lambda y, rng: thirds(y / y.max() + 0.7 * rng.normal(size=len(y))),
    "tiny": lambda y, rng: rng.permutation(len(y)) % (len(y) // 5),
    "unequal": lambda y, rng: np.digitize(rng.permutation(len(y)) / len(y), [0.75, 0.88]),
}


def errors(X: np.ndarray, y: np.ndarray, design: str, seed: int) -> list[float]:
    """In percent: of rpe without batches, of the baseline, and of rpe with them. Last, its confidence less accuracy."""
    rng, n_rows = np.random.default_rng(seed), min(100, int(0.6 * len(y)))
    train, test = next(StratifiedShuffleSplit(1, train_size=n_rows, random_state=seed).split(X, y))
    test, batches = test[:200], DESIGNS[design](y[train], rng)
    X, Z, spread = X.copy(), np.empty_like(X), X.std(axis=0)
    for rows in [*(train[batches == each] for each in np.unique(batches)), test]:
        if design != "alike":
            X[rows] = X[rows] * np.exp(0.2 * rng.normal(size=len(spread))) + spread * rng.normal(size=len(spread))
        Z[rows] = scale(X[rows])
    auto = rpe.AutoRPEnsembleClassifier(random_state=seed)
    plain = auto.fit(X[train], y[train]).predict(X[test])
    baseline = LogisticRegression(C=0.05, max_iter=300).fit(Z[train], y[train]).predict(Z[test])
    adapted = auto.fit(X[train], y[train], batches=batches).model_.adapt(X[test], class_shares="training")
    found = [100 * np.mean(each != y[test]) for each in (plain, baseline, adapted.predict(X[test]))]
    return [*found, 100 * adapted.predict_proba(X[test]).max(axis=1).mean() - 100 + found[-1]]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    studies = {Path(path).stem: np.load(path) for path in sys.argv[1:]}
    print("no batches, z-scores, adapted, overconfidence")
    for design in DESIGNS:
        rows = [
            np.mean([errors(data["X"].astype(float), data["y"].astype(int), design, seed) for seed in range(2)], axis=0)
            for data in studies.values()
        ]
        for name, row in zip([*studies, "mean"], [*rows, np.mean(rows, axis=0)]):
            print(f"{design:9} {name:10}", *(f"{each:6.1f}" for each in row), flush=True)
