"""Studies with replicates and repeated rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import rpe
from reference.estimators import GROUP_AWARE, each
from reference.samples import blobs, planted, replicated
from reference.states import assert_same_model

X, Y, SUBJECT = replicated(30, 4)
PROJECTING = ["lda", "qda", "knn", "axis-qda", "axis-knn", "foreign", "auto"]


@each(PROJECTING)
def test_random_labels_score_near_chance(estimator):
    scores, sureness = [], []
    for seed in range(4):
        rows, y, subject = replicated(40, 4, seed=seed, gap=0)
        scores.append(estimator.fit(rows, y, groups=subject).oob_score_)
        sureness.append(estimator.predict_proba(replicated(100, 1, seed=99, gap=0)[0]).max(axis=1).mean())
    assert np.mean(scores) < 0.65 and np.mean(sureness) < 0.7


@pytest.mark.parametrize(
    ("estimator", "attribute", "sign"),
    [
        ("bagged", "q_", -1),
        ("perturbed", "m_", 1),
        ("purely-random", "n_cuts_", -1),
        ("scale-invariant", "n_cuts_", -1),
    ],
    indirect=["estimator"],
)
def test_the_averaging_rules_smooth_more_once_twins_are_held_out(estimator, attribute, sign):
    rows, y, subject = replicated(60, 4, p=2, gap=0, noise=1e-3)
    fooled, grouped = (getattr(estimator.fit(rows, y, groups=groups), attribute) for groups in (None, subject))
    assert sign * np.log(grouped / fooled) > 0.5
    assert getattr(estimator.fit(np.repeat(rows[::4], 4, axis=0), y), attribute) != fooled


@each(["lda", "auto"])
def test_groups_may_have_any_label(estimator):
    expected = clone(estimator).fit(X, Y, groups=SUBJECT)
    for groups in (
        [f"mouse {100 - number}" for number in SUBJECT],
        pd.Series(SUBJECT / 2, index=np.arange(120)[::-1], dtype="category"),
        [(number % 2, number) for number in SUBJECT.tolist()],
        np.datetime64("2020-01-01") + SUBJECT,
    ):
        assert_same_model(estimator.fit(X, Y, groups=groups), expected, X)


@each(["lda", "bagged"])
@pytest.mark.parametrize(("groups", "message"), [(SUBJECT[1:], "groups has 119"), ([*SUBJECT[1:], None], "row 119")])
def test_bad_groups_are_named(estimator, groups, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, Y, groups=groups)


@each(GROUP_AWARE)
def test_groups_of_unequal_sizes_that_hold_several_classes(estimator):
    (rows, y), (new, truth) = blobs(150, 6, 3, gap=4), blobs(300, 6, 3, seed=1, gap=4)
    sites = np.random.default_rng(0).geometric(0.15, 150)
    assert (
        estimator.fit(rows, y, groups=sites).score(new, truth) > clone(estimator).fit(rows, y).score(new, truth) - 0.1
    )


@each(GROUP_AWARE)
@pytest.mark.parametrize("layout", ["one for all", "one a class", "two a class"])
def test_a_class_with_few_groups_fits_with_a_warning(estimator, layout):
    rows, y = blobs(60, 4, gap=6)
    groups = {"one for all": 0 * y, "one a class": y, "two a class": np.arange(60) % 4}[layout]
    with pytest.warns(UserWarning, match="groups or fewer") as caught:
        estimator.fit(rows, y, groups=groups)
    assert len(caught) == 1 and caught[0].filename == __file__ and estimator.score(rows, y) > 0.85


@each(["lda", "auto"])
def test_groups_are_routed_through_a_pipeline_in_a_search(estimator):
    pipeline = make_pipeline(FunctionTransformer(), estimator)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, {"functiontransformer__validate": [False]}, cv=GroupKFold(3))
        search.fit(X, Y, groups=SUBJECT)
    assert_same_model(search.best_estimator_[-1], clone(estimator).fit(X, Y, groups=SUBJECT), X)


@each(["qda", "auto"])
def test_repeating_the_smaller_class_changes_nothing(estimator):
    rows, y = planted(90, 12)
    rows, y = rows[(y == 0) | (np.arange(90) < 30)], y[(y == 0) | (np.arange(90) < 30)]
    more = np.r_[np.arange(len(y)), np.flatnonzero(y), np.flatnonzero(y)]
    plain, repeated = clone(estimator).fit(rows, y), estimator.fit(rows[more], y[more])
    np.testing.assert_array_equal(repeated.predict_proba(rows), plain.predict_proba(rows))
    np.testing.assert_array_equal(repeated.oob_decision_function_, plain.oob_decision_function_[more])
    assert repeated.oob_score_ == plain.oob_score_ == (plain.oob_decision_function_.argmax(axis=1) == y).mean()
    np.testing.assert_allclose(plain.oob_decision_function_.sum(axis=1), 1)


def test_the_published_algorithm_keeps_its_copies():
    rows, y = planted(20, 5)
    model = rpe.RPEnsembleClassifier("knn", n_estimators=3, n_neighbors=1, subsample=1.0)
    assert not model.fit(np.tile(rows, (2, 1)), np.tile(y, 2)).estimator_errors_.any()
    assert not hasattr(model, "oob_decision_function_")


@each(["lda", "auto"])
def test_a_table_of_few_values_keeps_its_frequencies(estimator):
    rng = np.random.default_rng(0)
    rows = rng.integers(2, size=(400, 3))
    y = rows[:, 0] ^ (rng.random(400) < 0.2)
    assert estimator.fit(rows, y).predict_proba([[1, 0, 1]])[0, 1] == pytest.approx(0.8, abs=0.08)


@each(["lda", "auto"])
@pytest.mark.parametrize(("size", "noise"), [(2, 0.01), (3, 0.3), (5, 0.8)])
def test_near_replicates_give_one_warning_unless_grouped(estimator, size, noise):
    rows, y, subject = replicated(40, size, p=60, gap=0, noise=noise)
    with pytest.warns(UserWarning, match="groups=") as caught:
        estimator.fit(rows, y)
    assert len(caught) == 1 and caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        estimator.fit(rows, y, groups=subject)


@each(["axis-qda"])
def test_ordinary_data_gives_no_warning(estimator):
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    curve = np.sin(rng.random((100, 1)) * np.arange(1, 30))
    tight = blobs(40, 50, 8, gap=100)
    bundled = (load(return_X_y=True) for load in (load_wine, load_digits, load_breast_cancer))
    for rows, labels in (*bundled, (curve, curve[:, 0] > 0.5), (rng.standard_cauchy((100, 30)), y), tight):
        with warnings.catch_warnings(action="error"):
            estimator.set_params(n_components=2).fit(rows, labels)


@each(["lda", "auto"])
def test_a_blank_row_in_every_group_does_not_chain_them(estimator):
    rows, y, subject = replicated(40, 4, gap=2.5)
    rows[::4] = 0
    with warnings.catch_warnings(action="error"):
        assert estimator.fit(rows, y, groups=subject).oob_score_ > 0.85


@each(["qda", "auto"])
@pytest.mark.filterwarnings("ignore:Class")
def test_three_subjects_give_no_certainty(estimator):
    rows, y, subject = replicated(3, 15, gap=0)
    assert estimator.fit(rows, y, groups=subject).predict_proba(X).max() < 0.7
