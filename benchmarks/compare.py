"""rpe beside NumPy, R and a random forest, on one thread: python benchmarks/compare.py

The task is a default fit on 200 rows of 166 features. NumPy and R are timed on a few blocks and scaled to 500.
They only search: they fit no member and keep no model.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import rpe
from rpe._core.common.loops import AVAILABLE
from suite.data import sample, seconds

B1, B2, D, TIMED_BLOCKS = 500, 50, 5, 4
BASES = ("lda", "qda", "knn")
X, Y = sample(200, 166)
BATCH = sample(10_000, 166, seed=1)[0]


def numpy_block(base: str, rng: np.random.Generator) -> int:
    """The winner of one block, with all its candidates in each array operation."""
    matrices = rng.standard_normal((B2, X.shape[1], D))
    matrices = np.linalg.qr(matrices)[0] if base == "knn" else matrices
    Z = (X @ matrices.transpose(1, 0, 2).reshape(X.shape[1], -1)).reshape(len(X), B2, D).transpose(1, 0, 2)
    if base == "knn":
        lengths = (Z**2).sum(axis=2)
        distances = lengths[:, :, None] + lengths[:, None] - 2 * Z @ Z.transpose(0, 2, 1) + 1e30 * np.eye(len(X))
        # With k = 2m - 1, the class whose m-th nearest is nearer wins.
        first, second = (np.sort(np.partition(distances[:, :, k == Y], 12)[:, :, :13]) for k in (0, 1))
        return int(((second < first) != Y[:, None]).sum(axis=1).min(axis=1).argmin())
    gaps = [Z - Z[:, k == Y].mean(axis=1, keepdims=True) for k in (0, 1)]
    scatters = [gap[:, k == Y].transpose(0, 2, 1) @ gap[:, k == Y] for k, gap in enumerate(gaps)]
    costs = []
    for k, gap in enumerate(gaps):
        n, scatter = (k == Y).sum(), scatters[k] if base == "qda" else sum(scatters)
        q = (gap @ np.linalg.inv(scatter) * gap).sum(axis=2)
        if base == "qda":
            c = n / (n - 1)
            rest = np.where(k == Y, 1 - c * q, 1)
            own = (n - 2) * c**2 * q / rest + np.log(rest) - D * np.log(n - 2)
            q = np.where(k == Y, own, (n - 1) * q - D * np.log(n - 1)) + np.linalg.slogdet(scatter)[1][:, None]
        costs.append(q)
    return int(((costs[1] < costs[0]) != Y).sum(axis=1).argmin())


def r_fit(base: str) -> float | None:
    needed = ["Rscript", "-e", "library(MASS); library(class)"]
    if not shutil.which("Rscript") or subprocess.run(needed, capture_output=True).returncode:
        return None
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder, "data.txt"), np.column_stack([Y, X]))
        command = ["Rscript", str(Path(__file__).with_name("per_candidate.R")), str(path), base, str(TIMED_BLOCKS * B2)]
        return float(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"})) * B1 * B2


def rpe_times(base: str) -> list[float]:
    model = rpe.RPEnsembleClassifier(base, n_jobs=1, random_state=0)
    fit = seconds(model.fit, X, Y)
    return [fit, seconds(model.model_.predict, BATCH[:1], calls=200), seconds(model.predict, BATCH)]


def product_time(rows: np.ndarray, n_projections: int) -> float:
    """G: the time that float64 BLAS takes to apply the projections."""
    return (
        seconds(np.matmul, rows, np.ones((rows.shape[1], B2 * D)), np.empty((len(rows), B2 * D)), repeats=30)
        * n_projections
        / B2
    )


def main() -> None:
    forest, lda = RandomForestClassifier(500), LinearDiscriminantAnalysis().fit(X, Y)
    forest_fit, forest_row = seconds(forest.fit, X, Y), seconds(forest.predict, BATCH[:1], calls=5)
    units = product_time(X, B1 * B2), seconds(lda.predict, BATCH[:1], calls=200), product_time(BATCH, B1)
    print(
        f"G is {units[0]:.3f} s for a fit and {units[2]:.3f} s for a batch; one LDA row takes {units[1] * 1e6:.0f} us."
    )
    print(f"NumPy and R are timed on {TIMED_BLOCKS} of {B1} blocks.\n")
    print("| base | fit | NumPy | R | forest | one row | forest |\n|---|---|---|---|---|---|---|")
    for base in BASES:
        (fit, row, _), in_r = rpe_times(base), r_fit(base)
        in_numpy = seconds(numpy_block, base, np.random.default_rng(0), calls=TIMED_BLOCKS) * B1
        r_cell = "skipped: needs R with MASS and class" if in_r is None else f"{in_r / fit:.0f}x"
        fits = f"{fit:.3f} s | {in_numpy / fit:.0f}x | {r_cell} | {forest_fit / fit:.1f}x"
        print(f"| {base} | {fits} | {row * 1e6:.0f} us | {forest_row / row:.0f}x |")
    print("\n| instructions | base | fit, G | one row, LDAs | 10,000 rows, G |\n|---|---|---|---|---|")
    for name in reversed(AVAILABLE):
        for base in BASES:
            times = subprocess.check_output(
                [sys.executable, __file__, base], env=os.environ | {"RPE_SIMD": name}
            ).split()
            print(f"| {name} | {base} |", *(f"{float(time) / unit:.2f} |" for time, unit in zip(times, units)))


if __name__ == "__main__":
    with threadpool_limits(1):
        print(*rpe_times(sys.argv[1])) if sys.argv[1:] else main()
