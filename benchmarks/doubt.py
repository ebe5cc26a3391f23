"""What typicality refuses, what prediction sets cover, and what typicality costs.

python benchmarks/doubt.py FOLDER [--splits 3] [--time]

FOLDER holds the folders omics, spectra, molecules, counts, signals and windows, or some of them. Each has one .npz file
a data set, with arrays X and y. Counts are made proportions. A model is fitted to half of the rows, or to 100.
"""

import argparse
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import rpe
from faults import CHANNEL_FAULTS, FAULTS

FIELDS = ("omics", "spectra", "molecules", "counts", "signals", "windows")
LEVEL, COVERAGE = 0.05, 0.9
Figures = Iterator[tuple[str, float]]
Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def split(path: Path, seed: int) -> Split:
    with np.load(path) as arrays:
        X, y = arrays["X"].astype(float), arrays["y"]
    if path.parent.name == "counts":
        X /= X.sum(axis=1, keepdims=True)
    X, new, y, truth = train_test_split(X, y, train_size=min(100, len(y) // 2), stratify=y, random_state=seed)
    return X, y, new[:150], truth[:150]


def fit(X: np.ndarray, y: np.ndarray, seed: int) -> rpe.Model:
    return rpe.AutoRPEnsembleClassifier(missing="fill", random_state=seed).fit(X, y).model_


def quality(data: Split, seed: int) -> Figures:
    (X, y, new, truth), rng = data, np.random.default_rng(seed)
    model = fit(X, y, seed)
    faults = FAULTS | (CHANNEL_FAULTS if X.ndim == 3 and X.shape[1] > 1 else {})
    rows = {"sound new rows": new, "training rows": X, "all missing": np.nan * new[:1]}
    for name, each in (rows | {name: fault(new[:50], rng) for name, fault in faults.items()}).items():
        yield name, 100 * np.mean(model.typicality(each) < LEVEL)

    sets, codes = model.predict_set(new, coverage=COVERAGE), np.searchsorted(model.classes_, truth)
    if len(judged := [k for k in np.unique(codes) if np.sum(y == model.classes_[k]) >= 9]):  # others are in every set
        yield "sets: coverage", 100 * np.mean([sets[codes == k, k].mean() for k in judged])
        rarest = min(judged, key=lambda k: np.sum(y == model.classes_[k]))
        yield "sets: coverage of the rarest class", 100 * sets[codes == rarest, rarest].mean()

    if len(model.classes_) > 2:
        unknown = rng.choice(truth)
        values = fit(X[y != unknown], y[y != unknown], seed).typicality(new)
        yield "a class left out of training", 100 * np.mean(values[truth == unknown] < LEVEL)
        yield "the same, as an AUC", 100 * roc_auc_score(truth == unknown, -values)


def cost(data: Split, seed: int) -> Figures:
    X, y, new, _ = data
    model = fit(X, y, seed)
    for name, rows, number in (("one row", new[:1], 50), ("a batch", new, 1)):
        ours, scoring = (
            min(timeit.repeat(partial(method, rows, n_jobs=1), number=number, repeat=5))
            for method in (model.typicality, model.predict_proba)
        )
        yield f"{name}: time as a percentage of predict_proba's", 100 * ours / scoring


def report(folder: Path, n_splits: int, measure: Callable[[Split, int], Figures]) -> None:
    """Means over each field's data sets and splits."""
    paths = {field: found for field in FIELDS if (found := sorted((folder / field).glob("*.npz")))}
    table: dict[str, dict[str, list[float]]] = {}
    for field, own in paths.items():
        for path, seed in ((path, seed) for path in own for seed in range(n_splits)):
            for name, figure in measure(split(path, seed), seed):
                table.setdefault(name, {}).setdefault(field, []).append(figure)
    print("| |", " | ".join(f"{field} ({len(own)})" for field, own in paths.items()), "|")
    print("|---" * (1 + len(paths)) + "|")
    for name, row in table.items():
        print(f"| {name} |", " | ".join(f"{np.mean(row[each]):.0f}" if each in row else "" for each in paths), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--time", action="store_true", help="use an otherwise idle machine")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    report(args.folder, args.splits, cost if args.time else quality)
