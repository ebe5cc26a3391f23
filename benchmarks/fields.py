"""The self-tuning classifier beside each field's own tools, and what each family of its members contributes.

python benchmarks/fields.py FOLDER [--families]

FOLDER holds the folders omics, spectra, molecules and signals, or some of them. Each has one .npz file a data set,
with arrays X, y and train, a boolean mask [split, row]. The peers need aeon.
"""

import argparse
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import rpe
from peers import peers
from rpe._auto import mixture as fit
from rpe._auto import plan as plans
from rpe._auto.survey import Survey, ViewPlan

FIELDS = ("omics", "spectra", "molecules", "signals")
#: Patterns for "member's name, view". The first that matches is the member's family.
FAMILIES = {
    "convolutions": "convolutions",
    "quantiles": "quantiles",
    "derivatives": "derivative",
    "components": "components",
    "ranks": "ranks",
    "published ensembles": "^(LDA|QDA)",
    "sparse ridge": "sparse ridge|ridge shrunk",
    "other kernels": "kernel",
}
Split = tuple[int, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def splits(path: Path) -> Iterator[Split]:
    with np.load(path) as arrays:
        X, y, masks = arrays["X"].astype(float), arrays["y"], arrays["train"]
    for seed, mask in enumerate(masks):
        shuffled = np.random.RandomState(seed).permutation(np.flatnonzero(mask))
        yield seed, X[shuffled], y[shuffled], X[~mask], y[~mask]


def family_of(name: str, view: str) -> str:
    return next(family for family, pattern in FAMILIES.items() if re.search(pattern, f"{name}, {view}"))


def beside_peers(field: str, split: Split) -> dict[str, float]:
    seed, X, y, X_test, y_test = split
    classifiers = {"rpe": rpe.AutoRPEnsembleClassifier(random_state=seed)}
    classifiers |= peers(field, X.shape[1], min(5, np.bincount(y).min()), seed)
    return {name: 100 * np.mean(each.fit(X, y).predict(X_test) != y_test) for name, each in classifiers.items()}


def by_family(field: str, split: Split) -> dict[str, float]:
    """Each family's share of the weight, and the error that is added when it is taken away, both in percent."""
    seed, X, y, X_test, y_test = split

    def fitted(without: str | None) -> Any:
        def plan(survey: Survey) -> list[ViewPlan]:
            return [
                view_plan._replace(
                    learners=[kind for kind in view_plan.learners if family_of(kind.name, view_plan.name) != without]
                )
                for view_plan in plans.plan_views(survey)
            ]

        with mock.patch.object(fit, "plan_views", plan):
            return rpe.AutoRPEnsembleClassifier(random_state=seed).fit(X, y)

    whole, results = fitted(None), {}
    for family in FAMILIES:
        own = [each["weight"] for each in whole.ensembles_ if family_of(each["name"], each["view"]) == family]
        results[f"{family}: weight"] = 100 * sum(own)
        results[f"{family}: added"] = 100 * (whole.score(X_test, y_test) - fitted(family).score(X_test, y_test))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--families", action="store_true", help="compare the families, in place of the peers")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    measure = by_family if arguments.families else beside_peers
    for field in FIELDS:
        means = {}
        for path in sorted((arguments.folder / field).glob("*.npz")):
            runs = [measure(field, split) for split in splits(path)]
            means[path.stem] = np.mean([list(run.values()) for run in runs], axis=0)
        if means:
            means["mean"] = np.mean(list(means.values()), axis=0)
            print(f"\n| {field} | {' | '.join(runs[0])} |\n|---|" + "---|" * len(runs[0]))
            for name, row in means.items():
                print(f"| {name} |", *(f"{value:.1f} |" for value in row), flush=True)


if __name__ == "__main__":
    main()
