"""Whether `rpe.evaluate` keeps its promises: python benchmarks/intervals.py [studies for each scenario]

Each simulated study is evaluated with the defaults. The truth is how the classifier, fitted on the whole study, does on
3,000 rows from new groups. Then labels that carry no information are tested by permutation.
"""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin

import rpe


class Ridge(ClassifierMixin, BaseEstimator):
    """Ridge regression on class indicators. It checks nothing, which makes it several times faster to fit."""

    def __init__(self, n_kept: int | None = None) -> None:
        self.n_kept = n_kept  # if given, only the columns that covary most with the first class are used

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Ridge":
        self.classes_ = np.unique(y)
        targets = y[:, None] == self.classes_
        self.centre_, self.priors_ = X.mean(axis=0), targets.mean(axis=0)
        X = X - self.centre_
        covariances = X.T @ (targets - self.priors_)
        kept = np.argsort(-np.abs(covariances[:, 0]))[: self.n_kept]
        gram = X[:, kept].T @ X[:, kept] + 0.6 * len(kept) * np.eye(len(kept))
        self.weights_ = np.zeros_like(covariances)
        self.weights_[kept] = np.linalg.solve(gram, covariances[kept])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(4 * ((X - self.centre_) @ self.weights_ + self.priors_), axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@dataclass(frozen=True)
class Scenario:
    name: str
    n_groups: int
    distance: float  #: between class means, in standard deviations
    sizes: tuple[int, int] = (1, 1)  #: the fewest and most rows in a group
    classes: tuple[int, ...] = (0, 1)  #: dealt out in turn
    mixed: bool = False  #: labels are dealt to rows, not to groups
    n_features: int = 50
    n_kept: int | None = None

    def draw(self, n_groups: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        groups = np.repeat(np.arange(n_groups), rng.integers(*self.sizes, n_groups, endpoint=True))
        y = np.resize(self.classes, len(groups)) if self.mixed else np.resize(self.classes, n_groups)[groups]
        shared = 0.4 if self.mixed else 0.8  # the share of the variance that a group's rows have in common
        X = np.sqrt(shared) * rng.standard_normal((n_groups, self.n_features))[groups]
        X += np.sqrt(1 - shared) * rng.standard_normal(X.shape)
        X[np.arange(len(y)), y] += self.distance / np.sqrt(2)
        return X, y, groups


COVERAGE = [
    Scenario("20 rows, no signal", 20, 0),
    Scenario("20 rows", 20, 2.5),
    Scenario("60 rows, no signal", 60, 0),
    Scenario("60 rows", 60, 2),
    Scenario("30 rows, nearly perfect", 30, 5),
    Scenario("60 rows, 6 of one class", 60, 2.5, classes=(0,) * 9 + (1,)),
    Scenario("60 rows, 3 classes", 60, 2.5, classes=(0, 1, 2)),
    Scenario("200 rows", 200, 1.5),
    Scenario("40 rows, selecting 5 of 500 features", 40, 1.5, n_features=500, n_kept=5),
    Scenario("100 rows, selecting 5 of 500 features", 100, 1, n_features=500, n_kept=5),
    Scenario("24 subjects of 5 rows, no signal", 24, 0, (5, 5)),
    Scenario("24 subjects of 1 to 9 rows", 24, 2.5, (1, 9)),
    Scenario("12 subjects of 5 rows, nearly perfect", 12, 6, (5, 5)),
    Scenario("8 batches of both classes", 8, 2, (8, 16), mixed=True),
]
NULL = [
    Scenario("20 rows", 20, 0, n_features=10),
    Scenario("12 subjects of 1 to 9 rows", 12, 0, (1, 9), n_features=10),
    Scenario("6 batches of both classes", 6, 0, (4, 8), mixed=True, n_features=10),
]


def true_values(model: Ridge, X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    probabilities = model.predict_proba(X)
    right, ranks = probabilities.argmax(axis=1) == y, rankdata(probabilities, axis=0)
    areas = [(ranks[y == k, k].mean() - ((y == k).sum() + 1) / 2) / (y != k).sum() for k in model.classes_]
    recalls = [right[y == k].mean() for k in model.classes_]
    return {
        "auc": np.mean(areas),
        "accuracy": right.mean(),
        "balanced_accuracy": np.mean(recalls),
        "log_loss": -np.log(probabilities[np.arange(len(y)), y]).mean(),
        "recall": recalls[1],
    }


def coverage(scenario: Scenario, n_studies: int, rng: np.random.Generator) -> str:
    covered, areas = [], []
    for _ in range(n_studies):
        X, y, groups = scenario.draw(scenario.n_groups, rng)
        X_new, y_new, _ = scenario.draw(int(3000 / np.mean(scenario.sizes)), rng)
        model = Ridge(scenario.n_kept)
        truth = true_values(model.fit(X, y), X_new, y_new)
        result = rpe.evaluate(model, X, y, groups=groups if scenario.sizes[1] > 1 else None, random_state=rng)
        found = {name: result.recall[1] if name == "recall" else getattr(result, name) for name in truth}
        covered.append([found[name].low <= truth[name] <= found[name].high for name in truth])
        areas.append([truth["auc"], found["auc"].value, found["auc"].high - found["auc"].low])
    cells = [f"{each:.3f}" for each in np.mean(areas, axis=0)] + [f"{each:.1%}" for each in np.mean(covered, axis=0)]
    return " | ".join(cells)


def false_alarms(scenario: Scenario, n_studies: int, rng: np.random.Generator) -> str:
    p_values = []
    for _ in range(n_studies):
        X, y, groups = scenario.draw(scenario.n_groups, rng)
        result = rpe.evaluate(Ridge(), X, y, groups=groups, cv=3, n_repeats=1, n_permutations=19, random_state=rng)
        p_values.append(result.p_value)
    return " | ".join(f"{np.mean(np.array(p_values) <= level):.1%}" for level in (0.05, 0.2, 0.5))


def main(n_studies: int = 250) -> None:
    rng = np.random.default_rng(0)
    print(
        "| study | true AUC | estimate | width | AUC | accuracy | balanced | log loss | recall |\n" + "|---" * 9 + "|"
    )
    for scenario in COVERAGE:
        print(f"| {scenario.name} | {coverage(scenario, n_studies, rng)} |", flush=True)
    print("\n| study without signal | p ≤ 0.05 | p ≤ 0.2 | p ≤ 0.5 |\n" + "|---" * 4 + "|")
    for scenario in NULL:
        print(f"| {scenario.name} | {false_alarms(scenario, n_studies, rng)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
