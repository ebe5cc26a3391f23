"""Whether the intervals keep their promise: python benchmarks/intervals.py [studies for each scenario] [validate]

Each simulated study is evaluated with the defaults. The truth is how the classifier, fitted on the whole study, does on
3,000 rows from new groups. Some studies are also evaluated with a second classifier, for `rpe.compare`. Then labels
that carry no information are tested by permutation. Last, or alone with "validate", two frozen classifiers are
validated on many cohorts. Their truth is how they do on 200,000 rows.
"""

import sys
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit, softmax
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import LeaveOneGroupOut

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
    one_group_out: bool = False  #: each fold tests one group, so the true AUC is that within a group
    rival_kept: int | None = None  #: if given, it is compared with a classifier that keeps this many columns

    def draw(self, n_groups: int, rng: np.random.Generator, by_lot: bool = False) -> tuple[np.ndarray, ...]:
        """`by_lot` lets the class shares vary by chance, as a cohort's do, so long as every class is there."""
        groups = np.repeat(np.arange(n_groups), rng.integers(*self.sizes, n_groups, endpoint=True))
        y = np.resize(self.classes, len(groups) if self.mixed else n_groups)
        while by_lot and set(y := rng.choice(self.classes, len(y))) != set(self.classes):
            pass
        y = y if self.mixed else y[groups]
        shared = 0.4 if self.mixed else 0.8  # the share of the variance that a group's rows have in common
        X = np.sqrt(shared) * rng.standard_normal((n_groups, self.n_features))[groups]
        X += np.sqrt(1 - shared) * rng.standard_normal(X.shape)
        X[np.arange(len(y)), y] += self.distance / np.sqrt(2)
        return X, y, groups


COVERAGE = [
    Scenario("20 rows, no signal", 20, 0),
    Scenario("20 rows", 20, 2.5, rival_kept=5),
    Scenario("60 rows, no signal", 60, 0, rival_kept=5),
    Scenario("60 rows", 60, 2),
    Scenario("30 rows, nearly perfect", 30, 5, rival_kept=5),
    Scenario("60 rows, 6 of one class", 60, 2.5, classes=(0,) * 9 + (1,)),
    Scenario("60 rows, 2 of one class, no signal", 60, 0, classes=(0,) * 29 + (1,), rival_kept=5),
    Scenario("60 rows, 2 of one class", 60, 3, classes=(0,) * 29 + (1,)),
    Scenario("60 rows, 3 of one class", 60, 2.5, classes=(0,) * 19 + (1,), rival_kept=5),
    Scenario("60 rows, 4 of one class", 60, 2, classes=(0,) * 14 + (1,)),
    Scenario("60 rows, 5 of one class, no signal", 60, 0, classes=(0,) * 11 + (1,)),
    Scenario("60 rows, 3 classes", 60, 2.5, classes=(0, 1, 2)),
    Scenario("200 rows", 200, 1.5),
    Scenario("40 rows, selecting 5 of 500 features", 40, 1.5, n_features=500, n_kept=5, rival_kept=50),
    Scenario("100 rows, selecting 5 of 500 features", 100, 1, n_features=500, n_kept=5),
    Scenario("24 subjects of 5 rows, no signal", 24, 0, (5, 5)),
    Scenario("24 subjects of 1 to 9 rows", 24, 2.5, (1, 9), rival_kept=5),
    Scenario("12 subjects of 5 rows, nearly perfect", 12, 6, (5, 5)),
    Scenario("8 batches of both classes", 8, 2, (8, 16), mixed=True),
    Scenario("4 sites, each left out in turn", 4, 2, (15, 25), mixed=True, one_group_out=True),
]
COHORTS = [
    Scenario("30 rows", 30, 1.5),
    Scenario("40 rows, nearly perfect", 40, 4),
    Scenario("100 rows, no signal", 100, 0),
    Scenario("100 rows, 5 % of one class", 100, 2, classes=(0,) * 19 + (1,)),
    Scenario("200 rows, 10 % of one class", 200, 2.5, classes=(0,) * 9 + (1,)),
    Scenario("500 rows", 500, 1.5),
    Scenario("150 rows, 3 classes", 150, 2, classes=(0, 1, 2)),
    Scenario("40 subjects of 1 to 9 rows", 40, 1.5, (1, 9)),
    Scenario("12 sites of both classes", 12, 1.5, (10, 30), mixed=True),
]
NULL = [
    Scenario("20 rows", 20, 0, n_features=10),
    Scenario("12 subjects of 1 to 9 rows", 12, 0, (1, 9), n_features=10),
    Scenario("6 batches of both classes", 6, 0, (4, 8), mixed=True, n_features=10),
    Scenario("16 subjects, some with both labels", 16, 0, (1, 2), mixed=True, n_features=10),
]


MEASURES = ("auc", "accuracy", "balanced_accuracy", "log_loss", "brier")
BY_LABEL = ("recall", "average_precision", "calibration_slope", "observed_over_expected")
AT_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv", "net_benefit")
THRESHOLD, PREVALENCE = 0.3, 0.05


def area(probabilities: np.ndarray, y: np.ndarray) -> float:
    ranks = rankdata(probabilities, axis=0)
    return np.mean([(ranks[y == k, k].mean() - ((y == k).sum() + 1) / 2) / (y != k).sum() for k in np.unique(y)])


def true_values(model: Ridge, X: np.ndarray, y: np.ndarray, blocks: np.ndarray) -> dict[str, Any]:
    """The AUC is the mean over the blocks. Measures by label are for the label 1."""
    probabilities = model.predict_proba(X)
    right, hits = probabilities.argmax(axis=1) == y, y[np.argsort(-probabilities[:, 1])] == 1
    recalls = [right[y == k].mean() for k in model.classes_]
    risks, positive = probabilities[:, 1], y == 1
    called, odds = risks >= THRESHOLD, THRESHOLD / (1 - THRESHOLD)
    hit, alarm = called[positive].mean(), called[~positive].mean()
    at_threshold = {"sensitivity": hit, "specificity": 1 - alarm}
    for suffix, share in (("", positive.mean()), (" elsewhere", PREVALENCE)):
        found, false = share * hit, (1 - share) * alarm
        at_threshold["ppv" + suffix] = found / (found + false)
        at_threshold["npv" + suffix] = (1 - share - false) / (1 - found - false)
        at_threshold["net_benefit" + suffix] = found - odds * false
    log_odds = logit(risks.clip(1e-15, 1 - 1e-15))[:, None]
    return at_threshold | {
        "brier": brier_score_loss(y, risks if len(model.classes_) == 2 else probabilities),
        "calibration_slope": LogisticRegression(C=1e9, tol=1e-8).fit(log_odds, positive).coef_[0, 0],
        "observed_over_expected": positive.mean() / risks.mean(),
        "auc": np.mean([area(probabilities[blocks == each], y[blocks == each]) for each in np.unique(blocks)]),
        "accuracy": right.mean(),
        "balanced_accuracy": np.mean(recalls),
        "log_loss": -np.log(probabilities[np.arange(len(y)), y]).mean(),
        "recall": recalls[1],
        "average_precision": (np.cumsum(hits) / np.arange(1, len(y) + 1))[hits].mean(),
    }


def estimates(result: Any) -> dict[str, Any]:
    """Under the names of `true_values`."""
    here, elsewhere = (result.at(THRESHOLD, label=1, prevalence=each) for each in (None, PREVALENCE))
    found = {name: getattr(result, name) for name in MEASURES} | {name: getattr(result, name)[1] for name in BY_LABEL}
    found |= {name: getattr(here, name) for name in AT_THRESHOLD}
    return found | {f"{name} elsewhere": getattr(elsewhere, name) for name in AT_THRESHOLD[2:]}


def summary(studies: list[tuple[dict[str, Any], dict[str, Any]]]) -> str:
    """From each study's true values and estimates: the mean AUCs and width, and how often each interval held.

    An interval that is undefined claims nothing, and so is no miss.
    """
    areas = [[truth["auc"], found["auc"].value, found["auc"].high - found["auc"].low] for truth, found in studies]
    missed = [
        [truth[name] < each.low or truth[name] > each.high for name, each in found.items()] for truth, found in studies
    ]
    cells = [f"{each:.3f}" for each in np.mean(areas, axis=0)] + [f"{1 - each:.1%}" for each in np.mean(missed, axis=0)]
    return " | ".join(cells)


def paired(truth: dict[str, Any], other: dict[str, Any], comparison: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    return {name: truth[name] - other[name] for name in MEASURES}, {
        name: getattr(comparison, name) for name in MEASURES
    }


def coverage(scenario: Scenario, n_studies: int, rng: np.random.Generator) -> tuple[str, str | None]:
    """A table row for `rpe.evaluate` and, if the scenario has a rival, one for `rpe.compare`."""
    alone, pairs = [], []
    for _ in range(n_studies):
        X, y, groups = scenario.draw(scenario.n_groups, rng)
        X_new, y_new, groups_new = scenario.draw(int(3000 / np.mean(scenario.sizes)), rng)
        new = X_new, y_new, groups_new * scenario.one_group_out
        options = {
            "groups": groups if scenario.sizes[1] > 1 else None,
            "cv": LeaveOneGroupOut() if scenario.one_group_out else 5,
            "random_state": int(rng.integers(2**31)),
        }
        model = Ridge(scenario.n_kept)
        truth, result = true_values(model.fit(X, y), *new), rpe.evaluate(model, X, y, **options)
        alone.append((truth, estimates(result)))
        if scenario.rival_kept:
            rival = Ridge(scenario.rival_kept)
            other = true_values(rival.fit(X, y), *new)
            pairs.append(paired(truth, other, rpe.compare(result, rpe.evaluate(rival, X, y, **options))))
    return summary(alone), summary(pairs) if pairs else None


def frozen_coverage(scenario: Scenario, n_studies: int, rng: np.random.Generator) -> tuple[str, str]:
    """The same for `rpe.validate`."""
    training = scenario.draw(200, rng)[:2]
    models = Ridge().fit(*training), Ridge(5).fit(*training)
    X, y, _ = scenario.draw(int(200_000 / np.mean(scenario.sizes)), rng)
    truth, other = (true_values(each, X, y, np.zeros(len(y))) for each in models)
    alone, pairs = [], []
    for _ in range(n_studies):
        X, y, groups = scenario.draw(scenario.n_groups, rng, by_lot=True)
        result, rival = (rpe.validate(each, X, y, groups=groups) for each in models)
        alone.append((truth, estimates(result)))
        pairs.append(paired(truth, other, rpe.compare(result, rival)))
    return summary(alone), summary(pairs)


def false_alarms(scenario: Scenario, n_studies: int, rng: np.random.Generator) -> str:
    p_values = []
    for _ in range(n_studies):
        X, y, groups = scenario.draw(scenario.n_groups, rng)
        result = rpe.evaluate(Ridge(), X, y, groups=groups, cv=3, n_repeats=1, n_permutations=19, random_state=rng)
        p_values.append(result.p_value)
    return " | ".join(f"{np.mean(np.array(p_values) <= level):.1%}" for level in (0.05, 0.2, 0.5))


def print_head(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|")


def print_coverage(
    kind: str, scenarios: list[Scenario], simulate: Any, n_studies: int, rng: np.random.Generator
) -> None:
    comparisons = []
    elsewhere = (f"{name} at {PREVALENCE:.0%}" for name in AT_THRESHOLD[2:])
    print_head(kind, "true AUC", "estimate", "width", *MEASURES, *BY_LABEL, *AT_THRESHOLD, *elsewhere)
    for scenario in scenarios:
        alone, compared = simulate(scenario, n_studies, rng)
        print(f"| {scenario.name} | {alone} |", flush=True)
        comparisons += [f"| {scenario.name} | {compared} |"] if compared else []
    print_head(kind, "true difference in AUC", "estimate", "width", *MEASURES)
    print(*comparisons, sep="\n")


def main(n_studies: str = "100", only: str = "") -> None:
    warnings.simplefilter("ignore")  # about the data, which is awkward on purpose
    if only != "validate":
        rng = np.random.default_rng(0)
        print_coverage("study", COVERAGE, coverage, int(n_studies), rng)
        print_head("study without signal", "p ≤ 0.05", "p ≤ 0.2", "p ≤ 0.5")
        for scenario in NULL:
            print(f"| {scenario.name} | {false_alarms(scenario, int(n_studies), rng)} |", flush=True)
    print_coverage("cohort", COHORTS, frozen_coverage, int(n_studies), np.random.default_rng(0))


if __name__ == "__main__":
    main(*sys.argv[1:])
