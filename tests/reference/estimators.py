"""A small instance of every estimator, for the tests that all of them must pass."""

import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

import rpe


def ensemble(base, **options):
    return rpe.RPEnsembleClassifier(base, **dict(n_estimators=40, n_candidates=6, random_state=0) | options)


SAVED = {
    "lda": ensemble("lda"),
    "qda": ensemble("qda"),
    "knn": ensemble("knn"),
    "axis-qda": ensemble("qda", projection="axis", voting="soft", n_refinements=1),
    "axis-knn": ensemble("knn", projection="axis", error_estimate="split", standardize=True),
    "auto": rpe.AutoRPEnsembleClassifier(random_state=0),
    "auto-rows": rpe.AutoRPEnsembleClassifier(keep_rows=True, random_state=0),
    "purely-random": rpe.PurelyRandomForestClassifier(100, random_state=0),
    "scale-invariant": rpe.ScaleInvariantForestClassifier(100, random_state=0),
    "breiman": rpe.BreimanForestClassifier(100, random_state=0),
    "perturbed": rpe.PerturbedNeighborClassifier(),
    "bagged": rpe.BaggedNeighborClassifier(),
    "layered": rpe.LayeredNeighborClassifier(),
}
PICKLED = {
    "averaged": rpe.AveragedClassifier(DecisionTreeClassifier(max_depth=4), n_estimators=15, q=0.8, random_state=0),
    "foreign": ensemble(
        DecisionTreeClassifier(min_weight_fraction_leaf=0.01), n_estimators=18, n_candidates=2, standardize=True
    ),
}
ALL = SAVED | PICKLED
GROUP_AWARE = [name for name in ALL if name not in ("breiman", "layered", "averaged")]


def each(estimators, large=()):
    """Runs a test once for each estimator, as `estimator`. Those in `large` are too slow for every run."""
    cases = [pytest.param(name, marks=[pytest.mark.large] * (name in large)) for name in estimators]
    return pytest.mark.parametrize("estimator", cases, indirect=True)


def fresh(name):
    return clone(ALL[name])
