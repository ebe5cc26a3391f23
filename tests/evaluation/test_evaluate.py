"""The numbers equal scikit-learn's, for every kind of input and classifier."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import (
    LeaveOneGroupOut,
    LeaveOneOut,
    StratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import rpe
from reference.studies import quick, shifted


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", [GaussianNB(), DecisionTreeClassifier(max_depth=2, random_state=0)], ids=str)
def test_measures_equal_scikit_learns(model, n_classes):
    (X, y), cv = shifted(60, n_classes), StratifiedKFold(2, shuffle=True, random_state=0)
    y = np.array(["c", "a", "b"])[y]
    result = rpe.evaluate(model, X, y, cv=cv)
    predicted, probabilities = (cross_val_predict(model, X, y, cv=cv, method=m) for m in ("predict", "predict_proba"))
    np.testing.assert_allclose(result.probabilities, probabilities)
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(y, predicted))
    assert result.accuracy.value == pytest.approx(metrics.accuracy_score(y, predicted))
    assert result.balanced_accuracy.value == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert result.log_loss.value == pytest.approx(metrics.log_loss(y, probabilities))
    assert result.auc.value == pytest.approx(cross_val_score(model, X, y, cv=cv, scoring="roc_auc_ovr").mean())
    recalls = dict(zip(sorted(set(y)), metrics.recall_score(y, predicted, average=None)))
    assert {label: each.value for label, each in result.recall.items()} == pytest.approx(recalls)
    for k, label in enumerate(result.classes):
        expected = metrics.average_precision_score(y == label, probabilities[:, k])
        assert result.average_precision[label].value == pytest.approx(expected)
    assert result.p_value is None


def test_a_constant_classifier_has_an_auc_of_one_half_however_uneven_the_folds():
    X, y = shifted(23)
    assert rpe.evaluate(DummyClassifier(), X, y, random_state=0).auc.value == pytest.approx(0.5)
    with pytest.warns(UserWarning, match="also left out of its training"):
        assert rpe.evaluate(DummyClassifier(), X, y, cv=LeaveOneOut()).auc.value == 0.5


def test_the_auc_is_taken_within_each_fold():
    y, sites = np.arange(60) % 2, np.arange(60) // 10
    X = (y + 3.0 * sites)[:, None]  # perfect within a site, and useless between sites
    assert rpe.evaluate(RidgeClassifier(), X, y, groups=sites, cv=LeaveOneGroupOut()).auc.value == 1
    assert rpe.evaluate(RidgeClassifier(), X, y, groups=sites, cv=sites // 2).auc.value == pytest.approx(0.5)


def test_sites_of_one_class_do_not_force_the_auc_across_folds():
    y, sites = np.r_[np.arange(40) % 2, [0] * 5, [1] * 5], np.r_[np.arange(40) // 10, [4] * 5, [5] * 5]
    X = (y + 3.0 * sites + np.linspace(0, 0.1, 50))[:, None]
    assert rpe.evaluate(RidgeClassifier(), X, y, groups=sites, cv=sites).auc.value == 1


def test_one_subject_with_both_labels_does_not_decide_the_auc():
    (X, y), subjects = shifted(20, distance=4), np.r_[0, 0, 2:20]
    X[[0, 1]] = X[[1, 0]]
    with pytest.warns(UserWarning, match="also left out of its training"):
        assert rpe.evaluate(RidgeClassifier(), X, y, groups=subjects, cv=subjects).auc.value > 0.7


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_multiprocessing_backend_gives_the_same_result():
    with parallel_config("multiprocessing"):
        result = quick(GaussianNB(), *shifted(), n_jobs=2, verbose=1)
    assert str(result) == str(quick(GaussianNB(), *shifted()))


@pytest.mark.parametrize(
    "convert", [np.ndarray.tolist, sparse.coo_matrix, sparse.csr_array, pd.DataFrame, pl.DataFrame]
)
def test_containers_agree(convert):
    X, y = shifted()
    model = DecisionTreeClassifier(max_depth=2)
    np.testing.assert_array_equal(quick(model, convert(X), y.tolist()).probabilities, quick(model, X, y).probabilities)


def test_a_frame_keeps_its_names_and_gaps_and_its_index_is_ignored():
    X, y = shifted()
    X[3, 0] = np.nan
    frame = pd.DataFrame({"dose": X[:, 0], "note": "text"}, index=np.arange(40)[::-1])
    named = make_pipeline(make_column_transformer((SimpleImputer(), ["dose"])), GaussianNB())
    expected = quick(make_pipeline(SimpleImputer(), GaussianNB()), X[:, :1], y)
    np.testing.assert_allclose(quick(named, frame, pd.Series(y, frame.index)).probabilities, expected.probabilities)


def test_a_precomputed_kernel_is_cut_both_ways():
    X, y = shifted()
    assert quick(SVC(kernel="precomputed"), X @ X.T, y).auc == quick(SVC(kernel="linear"), X, y).auc


@pytest.mark.parametrize("n_classes", [2, 3])
def test_decision_values_give_an_auc_and_no_log_loss(n_classes):
    result = quick(RidgeClassifier(), *shifted(60, n_classes, distance=4))
    assert result.auc.value > 0.95
    assert result.log_loss is None and result.probabilities is None


@pytest.mark.parametrize("model", [OutputCodeClassifier(GaussianNB()), SVC(decision_function_shape="ovo")], ids=str)
def test_without_a_score_for_each_class_there_is_no_auc(model):
    result = quick(model, *shifted(60, 3, distance=4), n_permutations=1)
    assert result.average_precision is None
    assert result.auc is None and "p-value of balanced accuracy" in str(result)


def test_rows_that_are_never_tested_have_no_probabilities():
    result = rpe.evaluate(GaussianNB(), *shifted(), cv=StratifiedShuffleSplit(3, test_size=10), random_state=0)
    tested = ~np.isnan(result.probabilities[:, 0])
    assert 10 < tested.sum() < 30 and result.confusion.sum() == pytest.approx(tested.sum())
    np.testing.assert_allclose(result.probabilities[tested].sum(axis=1), 1)


def test_the_seed_alone_decides_the_result_and_the_estimator_is_untouched():
    model, (X, y) = DecisionTreeClassifier(splitter="random", max_depth=2), shifted()
    before, first = pickle.dumps(model), quick(model, X, y, n_permutations=3)
    with parallel_config("threading"):
        second = quick(model, X, y, n_permutations=3, n_jobs=2)
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    assert str(first) == str(second) != str(quick(model, X, y, n_permutations=3, random_state=1))
    assert pickle.dumps(model) == before


def test_the_result_prints_pickles_and_is_frozen(capsys):
    X, y = shifted()
    result = quick(GaussianNB(), X, np.array(["ill", "well"])[y], groups=np.arange(40) // 2, verbose=1)
    assert "2/2" in capsys.readouterr().err
    assert str(result).startswith("40 rows in 20 groups, tested by 2 fits")
    assert f"recall of ill              {result.recall['ill']}" in str(result)
    assert f"average precision of well  {result.average_precision['well']}" in str(result)
    assert repr(pickle.loads(pickle.dumps(result))) == str(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.p_value = 0.01


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("estimator", LinearRegression()),
        ("estimator", GaussianNB),
        *(("cv", each) for each in (1, 2.5, "five", None, StratifiedKFold)),
        ("n_repeats", 0),
        ("n_permutations", -1),
        ("n_jobs", 0),
    ],
)
def test_a_bad_argument_is_named(name, value):
    X, y = shifted()
    with pytest.raises(ValueError, match=f"{name} must be"):
        rpe.evaluate(**{"estimator": GaussianNB(), "X": X, "y": y, name: value})
