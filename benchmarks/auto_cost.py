"""What the self-tuning classifier costs, as ratios to peers in the same run: python benchmarks/auto_cost.py

One thread, unless a column says otherwise. The table of signals needs aeon, and is skipped without it.
"""

import importlib.util
import tempfile
import warnings
from pathlib import Path
from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import rpe
from suite.data import sample, seconds, signals

SHAPES = [(200, 166), (100, 3000), (60, 10_000)]


def auto(n_jobs: int = 1, **options: Any) -> Any:
    return rpe.AutoRPEnsembleClassifier(n_jobs=n_jobs, random_state=0, **options)


def table(*headings: str) -> None:
    print(f"\n| {' | '.join(headings)} |\n|" + "---|" * len(headings))


def line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def beside_scikit_learn(n: int, p: int, path: Path) -> None:
    (X, y), rows, fitted, repeats = sample(n, p), sample(1000, p, seed=1)[0], auto(), 3
    two_threads = seconds(auto(2).fit, X, y, repeats=repeats + 1)
    with threadpool_limits(1):
        fit = seconds(fitted.fit, X, y, repeats=repeats + 1)
        forest = seconds(RandomForestClassifier(500).fit, X, y, repeats=repeats)
        logistic, model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y), fitted.model_
        row, their_row = (seconds(each.predict_proba, rows[:1], repeats=300) for each in (model, logistic))
        batch, their_batch = (seconds(each.predict_proba, rows) for each in (model, logistic))
        explaining = seconds(model.explain, rows[:100]) / 100
    fitted.save(path)
    size, load = path.stat().st_size / 1e6, seconds(rpe.load, path)
    auto(2, keep_rows=True).fit(X, y).save(path)
    line(
        f"{n:,} x {p:,}",
        f"{fit:.2f} s, {fit / forest:.2f}x",
        f"{two_threads / fit:.2f}x",
        f"{1e6 * row:.0f} us, {row / their_row:.2f}x",
        f"{batch / their_batch:.1f}x",
        f"{explaining / row:.1f}x",
        f"{load / fit:.2f}x",
        f"{size:.1f} of {X.nbytes / 1e6:.1f} MB",
        f"{path.stat().st_size / 1e6:.1f} MB",
    )


def beside_minirocket(length: int) -> None:
    from aeon.classification.convolution_based import MiniRocketClassifier

    (X, y), rows, pair = signals(100, length), signals(100, length, seed=1)[0], (auto(), MiniRocketClassifier())
    with threadpool_limits(1):
        fit, their_fit = (seconds(each.fit, X, y, repeats=2) for each in pair)
        batch, their_batch = (seconds(each.predict, rows, repeats=2) for each in pair)
    line(
        f"100 x {length:,}", f"{fit:.2f} s, {fit / their_fit:.2f}x", f"{10 * batch:.2f} ms, {batch / their_batch:.2f}x"
    )


def main() -> None:
    warnings.simplefilter("ignore")
    table("rows x columns", "fit", "two threads", "one row", "1,000 rows", "explain", "load", "file", "with rows")
    with tempfile.TemporaryDirectory() as folder:
        for n, p in SHAPES:
            beside_scikit_learn(n, p, Path(folder, "model.rpe"))
    if importlib.util.find_spec("aeon"):
        table("signals", "fit", "each row of a batch")
        for length in (200, 2000):
            beside_minirocket(length)


if __name__ == "__main__":
    main()
