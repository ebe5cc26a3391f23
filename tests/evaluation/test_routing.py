"""Groups reach every `fit` that takes them, and no other."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.feature_selection import RFE, RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from reference.studies import quick, shifted
from rpe._evaluation.routers import AcceptGroups

GROUPS = np.arange(48) // 4
X, y = np.column_stack([GROUPS, np.arange(48)]), np.arange(48) % 2


class NeedsGroups(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, *, groups=None):
        np.testing.assert_array_equal(groups, X[:, 0])
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, 1] % 2


class RequestsGroups(NeedsGroups):
    __metadata_request__fit = {"groups": True}  # noqa: RUF012


class StepNeedsGroups(TransformerMixin, BaseEstimator):
    def fit(self, X, y, groups=None):
        np.testing.assert_array_equal(groups, X[:, 0])
        return self

    def transform(self, X):
        return X


class Ranks(NeedsGroups):
    """Prefers the first column, which holds the groups."""

    def fit(self, X, y, *, groups=None):
        assert groups is not None and len(groups) == len(X)
        self.classes_, self.feature_importances_ = np.unique(y), 1 / np.arange(1, X.shape[1] + 1)
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def search(estimator, cv):
    return GridSearchCV(estimator, {}, cv=cv, error_score="raise")


MODELS = {
    "requested": RequestsGroups(),
    "not requested": NeedsGroups(),
    "pipeline": make_pipeline(StepNeedsGroups(), "passthrough", RequestsGroups()),
    "search": search(NeedsGroups(), 2),
    "search of a pipeline": search(make_pipeline(StepNeedsGroups(), RequestsGroups()), GroupKFold(2)),
    "search in a pipeline": make_pipeline(StepNeedsGroups(), search(GaussianNB(), GroupKFold(2))),
    "nested searches": search(search(RequestsGroups(), GroupKFold(2)), GroupKFold(2)),
    "no taker": search(GaussianNB(), 2),
    "selector": RFECV(DecisionTreeClassifier(), cv=GroupKFold(2)),
    "in SelectFromModel": make_pipeline(SelectFromModel(Ranks()), GaussianNB()),
    "in RFE": make_pipeline(RFE(Ranks()), GaussianNB()),
    "in RFECV": make_pipeline(RFECV(Ranks(), cv=GroupKFold(2)), GaussianNB()),
    "in a stepwise selector": make_pipeline(SequentialFeatureSelector(Ranks(), cv=GroupKFold(2)), GaussianNB()),
    "in ColumnTransformer": make_pipeline(make_column_transformer((SelectFromModel(Ranks()), [0, 1])), GaussianNB()),
    "in a searched selector": GridSearchCV(
        make_pipeline(SelectFromModel(Ranks()), GaussianNB()),
        {"selectfrommodel__max_features": [1]},
        cv=2,
        error_score="raise",
    ),
    "stack": StackingClassifier([("a", NeedsGroups()), ("b", GaussianNB())], cv=2),
    "stack split by group": StackingClassifier([("a", GaussianNB()), ("b", "drop")], cv=GroupKFold(2)),
    "last in a stack": StackingClassifier([("a", GaussianNB())], Ranks(), cv=2),
}


@pytest.mark.filterwarnings("error:groups cannot reach")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_groups_arrive(name, routing):
    before = pickle.dumps(MODELS[name])
    with config_context(enable_metadata_routing=routing):
        assert quick(MODELS[name], X, y, groups=GROUPS).confusion.sum() == 48
    assert pickle.dumps(MODELS[name]) == before


@pytest.mark.filterwarnings("error:groups cannot reach")
def test_groups_arrive_beside_an_estimator_that_cannot_route():
    model = search(make_pipeline(StepNeedsGroups(), AdaBoostClassifier(n_estimators=1)), GroupKFold(2))
    assert quick(model, X, y, groups=GROUPS).confusion.sum() == 48


def test_routing_stays_off_for_an_estimator_that_passes_groups_on_itself():
    class Tuning(NeedsGroups):
        def fit(self, X, y, groups=None):
            cross_val_score(GaussianNB(), X, y, groups=groups, cv=GroupKFold(2))
            return super().fit(X, y, groups=groups)

    assert quick(make_pipeline(StepNeedsGroups(), Tuning()), X, y, groups=GROUPS).accuracy.value == 1


def test_a_part_that_groups_cannot_reach_is_named_once():
    class Tolerant(Ranks):
        def fit(self, X, y, *, groups=None):
            return super().fit(X, y, groups=y)

    class Closed(NeedsGroups):
        def __init__(self, inner):
            self.inner = inner

        def fit(self, X, y):
            self.classes_ = self.inner.fit(X, y).classes_
            return self

    for model in (Closed(Tolerant()), make_pipeline(StepNeedsGroups(), Closed(Tolerant()))):
        with pytest.warns(UserWarning, match="groups cannot reach Tolerant") as caught:
            quick(model, X, y, groups=GROUPS)
        assert len(caught) == 1


@pytest.mark.filterwarnings("ignore:X has feature names")  # a stack fits its final estimator to an array
@pytest.mark.parametrize("everywhere", [False, True])
def test_a_stack_that_outputs_frames_keeps_their_names_and_its_folds(everywhere):
    rows, labels = shifted(48)
    frame, folds = pd.DataFrame(rows, columns=list("vwxyz")), GROUPS % 2
    stack = StackingClassifier([("a", GaussianNB())], cv=GroupKFold(3), passthrough=True)
    chosen = make_column_transformer(("passthrough", ["stackingclassifier_a", "v"]))
    steps = make_pipeline(stack if everywhere else stack.set_output(transform="pandas"), chosen, GaussianNB())
    with config_context(transform_output="pandas" if everywhere else None):
        for model in (stack, steps):
            result = quick(model, frame, labels, groups=GROUPS, cv=folds)
            stack.set_params(cv=list(GroupKFold(3).split(frame[folds == 1], groups=GROUPS[folds == 1])))
            expected = model.fit(frame[folds == 1], labels[folds == 1]).predict_proba(frame[folds == 0])
            np.testing.assert_allclose(result.probabilities[folds == 0], expected)
            stack.set_params(cv=GroupKFold(3))


def test_the_step_that_accepts_groups_counts_its_features():
    assert AcceptGroups().fit(X).n_features_in_ == 2
