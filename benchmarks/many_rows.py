"""The self-tuning classifier on thousands of rows: python benchmarks/many_rows.py [FOLDER]

It gives the growth with the rows, the gain from a second thread, and the large products beside the BLAS. FOLDER holds
.npz files with arrays X, y and train, a boolean mask [split, row]. They are fitted beside untuned peers, which needs
lightgbm. One thread, unless a line says otherwise.
"""

import pickle
import sys
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from auto_cost import auto, line, table
from suite.data import curved, seconds
from suite.kernels import LargeSystems

N_COLUMNS = 500


def growth() -> None:
    table("rows", "error", "fit", "memory", "data", "file", "one row")
    new, truth = curved(3000, N_COLUMNS, seed=1)
    for n in (100, 1000, 10_000, 100_000):
        (X, y), fitted = curved(n, N_COLUMNS), auto()
        tracemalloc.start()
        fitted.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        fit, row = seconds(fitted.fit, X, y, repeats=1), seconds(fitted.model_.predict, new[:1], repeats=100)
        sizes = (f"{size / 1e6:.1f} MB" for size in (peak, X.nbytes, len(pickle.dumps(fitted.model_))))
        line(f"{n:,}", f"{100 * (1 - fitted.score(new, truth)):.1f} %", f"{fit:.2f} s", *sizes, f"{1e6 * row:.0f} us")


def two_threads() -> None:
    """The two take turns, so that a slow spell of the machine falls on both."""
    X, y = curved(10_000, N_COLUMNS)
    one, two = np.transpose([[seconds(auto(n_jobs).fit, X, y, repeats=1) for n_jobs in (1, 2)] for _ in range(5)])
    low, median, high = np.quantile(two / one, [0, 0.5, 1])
    print(
        f"\nAt 10,000 rows, two threads take {median:.2f} of the time of one ({low:.2f} to {high:.2f} in five pairs)."
    )


def beside_blas() -> None:
    ours = LargeSystems()
    ours.setup()
    pairs = {
        "sums of products, beside dsyrk": (ours.time_sums_of_products, lambda: blas.dsyrk(1, ours.rows.T)),
        "Cholesky solution, beside dpotrf": (ours.time_solution, lambda: lapack.dpotrf(ours.positive.T, clean=0)),
        "the same with held-out scores, beside dpotrf and dtrtri": (
            ours.time_solution_with_held_out_scores,
            lambda: lapack.dtrtri(lapack.dpotrf(ours.positive.T, clean=0)[0], overwrite_c=1),
        ),
    }
    table(f"of size {ours.size:,}", "time")
    for name, (own, peer) in pairs.items():
        line(name, f"{seconds(own, repeats=5) / seconds(peer, repeats=5):.2f}x")


def beside_peers(folder: Path) -> None:
    from lightgbm import LGBMClassifier

    table("error, %", "rows", "rpe", "LightGBM", "forest", "SVM", "rpe's fit over the forest's")
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            X, y, train = arrays["X"].astype(float), arrays["y"], arrays["train"][0]
        forest, svm = RandomForestClassifier(500, random_state=0), make_pipeline(StandardScaler(), SVC(C=10))
        classifiers = [auto(), LGBMClassifier(verbose=-1, n_jobs=1), forest, svm]
        times = [seconds(each.fit, X[train], y[train], repeats=1) for each in classifiers]
        errors = [f"{100 * (1 - each.score(X[~train], y[~train])):.1f}" for each in classifiers]
        line(path.stem, f"{train.sum():,}", *errors, f"{times[0] / times[2]:.2f}x")


def main() -> None:
    warnings.simplefilter("ignore")
    two_threads()
    with threadpool_limits(1):
        beside_blas()
        growth()
        for folder in sys.argv[1:]:
            beside_peers(Path(folder))


if __name__ == "__main__":
    main()
