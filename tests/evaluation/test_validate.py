"""`rpe.validate` takes any fitted classifier and any form of cohort, and refuses what would mislead."""

import pickle
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rpe
from reference.studies import shifted

TRAINING, (X, y) = shifted(80, seed=1), shifted(60)
NAMES, ROWS = list("abcde"), np.arange(60)
FRAME = pd.DataFrame(X, [f"s{i}" for i in ROWS], NAMES)
LOGISTIC = LogisticRegression().fit(*TRAINING)


@pytest.fixture(scope="module")
def ensemble():
    estimator = rpe.RPEnsembleClassifier(n_components=2, random_state=0)
    return estimator.fit(pd.DataFrame(TRAINING[0], columns=NAMES), TRAINING[1])


@pytest.mark.parametrize("n_classes", [2, 10])
def test_the_measures_are_scikit_learns(n_classes):
    model = LogisticRegression().fit(*shifted(200, n_classes, n_features=10, seed=1))
    rows, truth = shifted(150, n_classes, n_features=10)
    result, risks = rpe.validate(model, rows, truth, groups=np.arange(150) // 3), model.predict_proba(rows)
    assert_array_equal(result.probabilities, risks)
    assert_array_equal(result.confusion, metrics.confusion_matrix(truth, model.predict(rows)))
    of_each = [metrics.brier_score_loss(truth == k, risks[:, k]) for k in range(n_classes)]
    assert result.brier.value == pytest.approx(of_each[1] if n_classes == 2 else sum(of_each))
    assert result.log_loss.value == pytest.approx(metrics.log_loss(truth, risks))
    assert result.auc.value == pytest.approx(metrics.roc_auc_score(np.eye(n_classes)[truth], risks))


def test_a_model_its_estimator_and_its_wrapper_agree(ensemble):
    results = [rpe.validate(each, FRAME, y) for each in (ensemble.model_, ensemble, ensemble.model_.as_estimator())]
    assert len({str(each) for each in results}) == 1
    for result in results:
        leading = zip(result.features["feature"][:2], result.features["direction"])
        assert dict(leading) == {"a": 0, "b": 1} and result.features["importance"].sum() == pytest.approx(1)


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.csr_array, sparse.coo_matrix])
def test_any_container_gives_the_same_result(ensemble, form):
    result = rpe.validate(ensemble.model_, form(X), y)
    assert str(result) == str(rpe.validate(ensemble.model_, FRAME, y))
    assert set(result.features["feature"][:2]) == {"a", "b"}


@pytest.mark.usefixtures("small_mixture")
def test_windows_are_scored_and_those_of_another_length_refused():
    windows = np.random.default_rng(0).standard_normal((60, 2, 16))
    windows[:, 1] += 2 * y[:, None]
    model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(windows[:30], y[:30]).model_
    result = rpe.validate(model, list(windows[30:]), y[30:])
    assert result.auc.value > 0.9 and result.features["feature"].tolist() == [1, 0]
    with pytest.raises(ValueError, match="160"):
        rpe.validate(model, np.tile(windows[30:], 10), y[30:])


def test_a_pipeline_is_given_the_callers_text_and_is_left_as_it_was():
    table = FRAME.assign(sex=np.where(ROWS % 3, "f", "m"))
    encode = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    pipeline = make_pipeline(encode, LogisticRegression()).fit(table[:30], y[:30])
    before = pipeline.predict_proba(table[30:])
    assert_array_equal(rpe.validate(pipeline, table[30:], y[30:]).probabilities, before)
    assert_array_equal(pipeline.predict_proba(table[30:]), before)


def test_without_probabilities_there_is_still_an_auc():
    model = RidgeClassifier().fit(*TRAINING)
    result = rpe.validate(model, X, y)
    assert result.auc.value == pytest.approx(metrics.roc_auc_score(y, model.decision_function(X)))
    assert result.brier is result.calibration_slope is result.observed_over_expected is None
    with pytest.raises(ValueError, match="predict_proba"):
        result.at(0.5)


def test_a_classifier_of_another_library_may_order_its_classes_as_it_likes():
    class Score:
        classes_ = ("well", "ill")

        def predict(self, X):
            return np.array(self.classes_)[LOGISTIC.predict(X)]

        def predict_proba(self, X):
            return LOGISTIC.predict_proba(X)

    result, plain = rpe.validate(Score(), X, np.array(Score.classes_)[y]), rpe.validate(LOGISTIC, X, y)
    assert result.recall["ill"] == plain.recall[1]
    assert astuple(result.auc) == pytest.approx(astuple(plain.auc))


def test_a_class_that_the_cohort_lacks_is_left_out_of_the_means():
    model, (rows, truth) = LogisticRegression().fit(*shifted(90, 3, seed=1)), shifted(90, 3)
    rows, truth = rows[truth != 1], truth[truth != 1]
    with pytest.warns(UserWarning, match="no row of 1"):
        result = rpe.validate(model, rows, truth)
    risks = model.predict_proba(rows)
    assert result.auc.value == pytest.approx(np.mean([metrics.roc_auc_score(truth == k, risks[:, k]) for k in (0, 2)]))
    assert result.balanced_accuracy.value == pytest.approx(model.score(rows, truth))
    assert result.classes.tolist() == [0, 1, 2] and result.confusion[:, 1].sum() > 0
    assert str(result.recall[1]) == str(result.calibration_slope[1]) == "undefined"
    assert result.observed_over_expected[1].value == 0 < result.observed_over_expected[1].high
    assert len(rpe.plot.roc(result).get_legend().get_texts()) == 2
    with pytest.raises(ValueError, match="no row of 1"):
        rpe.plot.roc(result, label=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": y + 1}, "y holds 2, which the model never saw: its classes are 0, 1"),
        ({"y": y.astype(str)}, "y holds '0', '1', which"),
        ({"y": 0 * y}, "only one class"),
        ({"X": X[:0], "y": y[:0]}, "no rows"),
        ({"y": None}, "y must be an array"),
        ({"y": y[1:]}, "X has 60 rows and y has 59"),
        ({"y": pd.Series(y, FRAME.index)[::-1]}, "index of y"),
        ({"groups": pd.Series(ROWS, FRAME.index)[::-1]}, "index of groups"),
        ({"groups": 0 * y}, "single group"),
        ({"X": FRAME[NAMES[::-1]]}, "order"),
        ({"X": X[:, 1:]}, "4 features"),
        ({"model": LogisticRegression()}, "model must be a fitted classifier"),
        ({"model": "model.rpe"}, "rpe.load"),
    ],
)
def test_what_cannot_be_validated_is_refused(ensemble, changes, message):
    with pytest.raises(ValueError, match=message):
        rpe.validate(**{"model": ensemble.model_, "X": FRAME, "y": y, **changes})


def test_a_frozen_model_is_not_cross_validated(ensemble):
    frozen = ensemble.model_.as_estimator()
    for each in (ensemble.model_, frozen, make_pipeline("passthrough", frozen)):
        with pytest.raises(ValueError, match="use rpe.validate"):
            rpe.evaluate(each, FRAME, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("max_features", [None, 3])
def test_a_cohort_of_many_broken_rows_is_named_in_the_report(max_features, tmp_path):
    model = rpe.AutoRPEnsembleClassifier(max_features=max_features, random_state=0).fit(*TRAINING)
    few, half = (X * np.where(count > ROWS, 1000, 1)[:, None] for count in (4, 30))
    assert rpe.validate(model, few, y)._source.caution is None
    with pytest.warns(UserWarning, match=r"finds 5\d% of the cohort unlike"):
        result = rpe.validate(model, half, y)
    pickle.loads(pickle.dumps(result)).save_report(tmp_path / "report.html")
    assert "of the cohort unlike its training samples" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("noise", [0, 0.01])
def test_copies_and_replicates_narrow_nothing(noise):
    subject, rng = np.repeat(ROWS, 3), np.random.default_rng(0)
    rows = X[subject] + noise * rng.standard_normal((180, 5))
    with pytest.warns(UserWarning, match="180 rows as (5.|60) groups"):
        detected = rpe.validate(LOGISTIC, rows, y[subject])
    once, independent = rpe.validate(LOGISTIC, X, y), rpe.validate(LOGISTIC, rows, y[subject], groups=range(180))
    assert astuple(detected.brier) == pytest.approx(astuple(once.brier), abs=0.005)
    assert independent.brier.high < once.brier.high - 0.01


def test_one_fixed_test_set_is_judged_as_a_cohort_is():
    whole = (np.concatenate(each) for each in zip(TRAINING, (X, y)))
    split = rpe.evaluate(LogisticRegression(), *whole, cv=[-1] * 80 + [0] * 60)
    assert str(split) == str(rpe.validate(LOGISTIC, X, y))


def test_a_challenger_is_compared_on_the_same_cohort():
    challenger = GaussianNB().fit(TRAINING[0][:, :2], TRAINING[1])
    a, b = rpe.validate(LOGISTIC, X, y), rpe.validate(challenger, X[:, :2], y)
    comparison = rpe.compare(a, b)
    for name in ("auc", "brier"):
        assert getattr(comparison, name).value == pytest.approx(getattr(a, name).value - getattr(b, name).value)


def test_replicates_that_only_one_table_shows_count_for_both():
    subject = np.repeat(ROWS, 3)
    noisy = np.random.default_rng(0).standard_normal((180, 5))
    with pytest.warns(UserWarning, match="60 groups"):
        detected = rpe.validate(LOGISTIC, X[subject], y[subject])
    given = (rpe.validate(LOGISTIC, each, y[subject], groups=subject) for each in (noisy, X[subject]))
    assert str(rpe.compare(rpe.validate(LOGISTIC, noisy, y[subject]), detected)) == str(rpe.compare(*given))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": FRAME[:50], "y": y[:50]}, "row ids"),
        ({"X": X[:50], "y": y[:50]}, "same cohort"),
        ({"X": FRAME.rename(index=str.upper)}, "row ids"),
        ({"X": X, "y": pd.Series(y, np.roll(FRAME.index, 2))}, "another order"),
        ({"y": 1 - y}, "labels differ"),
        ({"groups": ROWS // 2}, "same groups"),
    ],
)
def test_different_cohorts_are_not_compared(ensemble, changes, message):
    other = rpe.validate(ensemble.model_, **{"X": FRAME, "y": y, **changes})
    with pytest.raises(ValueError, match=f"{message}.*rpe.validate"):
        rpe.compare(rpe.validate(ensemble.model_, FRAME, y), other)


def test_a_validation_is_not_compared_with_a_cross_validation():
    with pytest.raises(ValueError, match="same folds"):
        rpe.compare(rpe.validate(LOGISTIC, X, y), rpe.evaluate(GaussianNB(), X, y, n_repeats=1))


def test_a_pickle_is_whole_and_holds_no_ids(ensemble):
    result = rpe.validate(ensemble, FRAME.rename(index=lambda name: f"patient {name}"), y)
    stored = pickle.dumps((result, result.at(0.3)))
    opened, point = pickle.loads(stored)
    assert b"patient" not in stored and b"rpe._" not in stored
    assert str(opened) == str(result) and opened.at(0.3) == point
    assert_allclose(opened.by(ROWS // 30)["auc"], result.by(ROWS // 30)["auc"])
