"""Windows, beside aeon's MiniRocket in the same run, on one thread.

python benchmarks/windows.py accuracy FOLDER    each .npz file has X, y and train, a mask in its first row
python benchmarks/windows.py cost
python benchmarks/windows.py growth
"""

import argparse
import tracemalloc
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import rpe
from auto_cost import line, table
from suite.data import seconds

#: Each is (channels, steps).
SHAPES = [(6, 30), (3, 200), (12, 1000)]
GROWTH = [(3, 100), (30, 100), (300, 100), (3, 1000), (3, 10_000), (3, 100_000)]


def auto(seed: int = 0) -> Any:
    return rpe.AutoRPEnsembleClassifier(n_jobs=1, random_state=seed)


def minirocket(seed: int = 0) -> Any:
    from aeon.classification.convolution_based import MiniRocketClassifier

    return MiniRocketClassifier(random_state=seed)


def tremors(n: int, n_channels: int, n_steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Noise, with a wave in the first channel whose frequency is the class."""
    rng, y = np.random.default_rng(0), np.arange(n) % 4
    X = rng.normal(size=(n, n_channels, n_steps))
    X[:, 0] += np.sin(np.outer(0.4 + 0.3 * y, np.arange(n_steps)) + rng.uniform(0, 7, (n, 1)))
    return X, y


def of_one_length(X: np.ndarray) -> np.ndarray:
    """MiniRocket needs that, and does better on resampled windows than on padded ones."""
    if X.ndim == 2:
        return X
    lengths = np.isfinite(X[:, 0]).sum(axis=1)
    places = np.linspace(0, 1, max(16, int(np.median(lengths))))
    return np.array([[np.interp(places * (n - 1), range(n), each[:n]) for each in row] for row, n in zip(X, lengths)])


def accuracy(folder: Path, n_seeds: int) -> None:
    table("error, %", "rpe", "MiniRocket")
    errors = []
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            X, y, train = arrays["X"].astype(float), arrays["y"], arrays["train"][0]
        scores = [
            [make(seed).fit(rows[train], y[train]).score(rows[~train], y[~train]) for seed in range(n_seeds)]
            for make, rows in ((auto, X), (minirocket, of_one_length(X)))
        ]
        errors.append(100 - 100 * np.mean(scores, axis=1))
        line(path.stem, *(f"{error:.1f}" for error in errors[-1]))
    line("mean", *(f"{error:.1f}" for error in np.mean(errors, axis=0)))


def cost() -> None:
    table("150 windows of", "fit", "scoring")
    for shape in SHAPES:
        (X, y), pair = tremors(150, *shape), (auto(), minirocket())
        fit, their_fit = (seconds(each.fit, X, y, repeats=3) for each in pair)
        batch, their_batch = (seconds(each.predict, X, repeats=3) for each in pair)
        line("{} x {:,}".format(*shape), f"{fit / their_fit:.2f}x", f"{batch / their_batch:.2f}x")


def peak_memory(X: np.ndarray, y: np.ndarray) -> int:
    """Of a fit's arrays."""
    tracemalloc.start()
    auto().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth() -> None:
    table("40 windows of", "values", "fit", "scoring", "memory")
    figures = []
    for shape in GROWTH:
        (X, y), fitted = tremors(40, *shape), auto()
        figures.append([X.size, seconds(fitted.fit, X, y, repeats=2), seconds(fitted.predict, X, repeats=2)])
        ratios = (f"{ratio:,.1f}x" for ratio in np.divide(figures[-1], figures[0]))
        line("{} x {:,}".format(*shape), *ratios, f"{peak_memory(X, y) / 1e6:,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "cost", "growth"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        if arguments.what == "accuracy":
            accuracy(arguments.folder, arguments.seeds)
        else:
            {"cost": cost, "growth": growth}[arguments.what]()


if __name__ == "__main__":
    main()
