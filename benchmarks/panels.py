"""Panels of 5, 10 and 20 columns beside the usual ways of choosing as many, and what a panel's fit costs.

python benchmarks/panels.py FOLDER
python benchmarks/panels.py --cost

FOLDER has one .npz file a data set, with arrays X, y and train, a boolean mask [split, row].
"""

import argparse
import pickle
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression, enet_path
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from auto_cost import auto, line, table
from suite.data import sample, seconds

SIZES = (5, 10, 20)
#: The paths are traced on this many columns with the highest F statistics.
N_SCREENED = 500
SHAPES = [(100, 3000), (60, 10_000), (10_000, 200), (100_000, 200)]


def peer_columns(Z: np.ndarray, y: np.ndarray) -> Iterator[tuple[str, int, np.ndarray]]:
    """A path's panel is its largest coefficients, at the first penalty that lets enough columns in."""
    ranked = np.argsort(-np.nan_to_num(f_classif(Z, y)[0]))[:N_SCREENED]
    indicators = (y[:, None] == np.unique(y)).astype(float)
    yield from (("F-test", size, ranked[:size]) for size in SIZES)
    for name, l1_ratio in (("lasso", 1.0), ("elastic net", 0.3)):
        target = indicators - indicators.mean(axis=0)
        path = enet_path(Z[:, ranked], target, l1_ratio=l1_ratio, eps=0.05, alphas=25, tol=1e-3)[1]
        lengths = np.sqrt(np.square(path).sum(axis=0))  # [column, penalty]
        for size in SIZES:
            enough = np.flatnonzero(np.count_nonzero(lengths, axis=0) >= size)
            yield name, size, ranked[np.argsort(-lengths[:, enough[0] if len(enough) else -1])[:size]]


def measure(X: np.ndarray, y: np.ndarray, train: np.ndarray, seed: int) -> Iterator[tuple[str, int, float]]:
    """Fractions of the test rows, by what they measure and by the panel's size."""
    new, truth = X[~train], y[~train]
    for size in SIZES:
        panel = auto(max_features=size).set_params(random_state=seed).fit(X[train], y[train])
        yield "rpe", size, 1 - panel.score(new, truth)
        yield "its own estimate", size, 1 - panel.oob_score_
        yield "missed by sets", size, 1 - panel.predict_set(new)[truth[:, None] == panel.classes_].mean()
        yield "refused", size, np.mean(panel.typicality(new) < 0.05)
    Z = StandardScaler().fit(X[train]).transform(X)
    for name, size, columns in peer_columns(Z[train], y[train]):
        logistic = LogisticRegression().fit(Z[train][:, columns], y[train])
        yield name, size, 1 - logistic.score(Z[~train][:, columns], truth)


def accuracy(folder: Path) -> None:
    found: dict[str, dict[int, list[float]]] = {}
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            X, y, masks = arrays["X"].astype(float), arrays["y"], arrays["train"]
        figures = [each for seed, train in enumerate(masks) for each in measure(X, y, train, seed)]
        for what, size in dict.fromkeys(each[:2] for each in figures):
            mean = np.mean([each[2] for each in figures if each[:2] == (what, size)])
            found.setdefault(what, {}).setdefault(size, []).append(100 * float(mean))
    table("%", *(f"{size} columns" for size in SIZES))
    for what, by_size in found.items():
        line(what, *(f"{np.mean(by_size[size]):.1f}" for size in SIZES))


def cost() -> None:
    table("rows x columns", "fit of 10 columns, over that of all", "its pickle, kB", "that of all, kB")
    for n, p in SHAPES:
        (X, y), pair = sample(n, p), (auto(max_features=10), auto())
        with threadpool_limits(1):
            panel, whole = (seconds(each.fit, X, y, repeats=3 if n < 1000 else 1) for each in pair)
        sizes = (f"{len(pickle.dumps(each.model_)) / 1000:,.0f}" for each in pair)
        line(f"{n:,} x {p:,}", f"{panel / whole:.1f}x", *sizes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    wanted = parser.add_mutually_exclusive_group(required=True)
    wanted.add_argument("folder", type=Path, nargs="?")
    wanted.add_argument("--cost", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.cost:
        cost()
    else:
        accuracy(options.folder)
