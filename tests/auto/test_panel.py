"""`AutoRPEnsembleClassifier(max_features=k)`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import rpe

REAL = [7, 23, 41]
METHODS = ("predict", "predict_proba", "decision_function", "predict_set", "typicality")


def panel(size=3, **settings):
    return rpe.AutoRPEnsembleClassifier(**{"max_features": size, "random_state": 0, "n_jobs": 1} | settings)


def study(n=60, p=50, signal=2.0, seed=0):
    X, y = np.random.default_rng(seed).normal(size=(n, p)), np.arange(n) % 2
    X[:, REAL] += signal * y[:, None]
    return X, y


def named(X):
    return pd.DataFrame(X, columns=[f"gene{j}" for j in range(X.shape[1])])


@pytest.fixture(scope="module")
def fitted():
    X, y = study(120)
    X[::7, 2] = np.nan
    return panel().fit(named(X), y)


def test_it_finds_the_real_columns(fitted):
    assert fitted.get_support(indices=True).tolist() == REAL == np.flatnonzero(fitted.get_support()).tolist()
    assert fitted.get_support().shape == fitted.feature_names_in_.shape == (fitted.n_features_in_,) == (50,)
    X, y = study(400, seed=1)
    assert fitted.score(named(X), y) > 0.9 and abs(fitted.oob_score_ - fitted.score(named(X), y)) < 0.08


def test_the_file_takes_the_panel_alone_by_name(fitted, tmp_path):
    fitted.save(tmp_path / "panel.rpe")
    model, X = rpe.load(tmp_path / "panel.rpe"), named(study(seed=1)[0])
    X.iloc[0, 7] = np.nan  # the training table had gaps, if not in the panel
    assert model.feature_names_in_.tolist() == ["gene7", "gene23", "gene41"]
    for method in METHODS:
        expected = getattr(fitted, method)(X)
        np.testing.assert_array_equal(getattr(model, method)(X.iloc[:, REAL]), expected)
        np.testing.assert_array_equal(getattr(model, method)(model.align(X.iloc[:, ::-1])), expected)
        np.testing.assert_array_equal(getattr(pickle.loads(pickle.dumps(fitted)), method)(X), expected)
    with pytest.raises(ValueError, match="Not seen in fit: 'gene0'"):
        model.predict(X)
    with pytest.raises(ValueError, match="Missing: 'gene0'"):
        fitted.predict(X.iloc[:, REAL])


@pytest.mark.parametrize("keep_rows", [True, pytest.param(False, marks=pytest.mark.large)])
def test_the_file_holds_nothing_of_the_other_columns(keep_rows, tmp_path):
    (X, y), files = study(80, signal=2.5), []
    X[::9, 7] = np.nan
    for n_others in (0, 600):
        wider = np.column_stack([X, 1000 + np.random.default_rng(1).normal(size=(80, n_others))])
        panel(keep_rows=keep_rows).fit(named(wider), y).save(tmp_path / "panel.rpe")
        files.append((tmp_path / "panel.rpe").read_bytes())
    assert files[0] == files[1]


def test_the_other_columns_are_not_read():
    X, y = study()
    classifier, spoilt = panel().set_params(missing="refuse").fit(X, y), np.full_like(X, np.nan)
    spoilt[:, REAL] = X[:, REAL]
    for method in METHODS:
        np.testing.assert_array_equal(getattr(classifier, method)(spoilt), getattr(classifier, method)(X))
    spoilt[4, 23] = np.nan
    with pytest.raises(ValueError, match=r"NaN at row 4.*column 23 of X"):
        classifier.predict(spoilt)


def test_explanations_and_importances_cover_the_whole_table(fitted):
    X = named(study(5, seed=1)[0])
    explanation = fitted.explain(X)
    np.testing.assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, fitted.decision_function(X))
    np.testing.assert_array_equal(explanation.data, X)
    assert explanation.feature_names == list(X.columns)
    assert np.flatnonzero(explanation.values.any(axis=0)).tolist() == REAL
    assert np.flatnonzero(fitted.feature_importances_).tolist() == REAL and len(fitted.feature_importances_) == 50


def test_plots_name_the_right_columns_and_show_no_flattered_error(fitted):
    pytest.importorskip("matplotlib")
    labels = {each.get_text() for each in rpe.plot.feature_importances(fitted, n_features=3).get_yticklabels()}
    assert labels == {"gene7", "gene23", "gene41"}
    assert all(np.isnan(each["oob_error"]) for each in fitted.ensembles_)
    assert not any(each.get_text() for each in rpe.plot.ensemble_weights(fitted).texts)


def test_noise_gets_no_credit_and_no_confidence():
    areas, accuracies, sureness, missed = [], [], [], []
    for seed in range(3):
        (X, y), (new, truth) = study(40, 1000, 0, seed), study(200, 1000, 0, seed + 10)
        classifier = panel(10).fit(X, y)
        areas.append(roc_auc_score(y, classifier.oob_decision_function_[:, 1]))
        accuracies.append(classifier.oob_score_)
        sureness.append(classifier.predict_proba(new).max(axis=1).mean())
        missed.append(1 - classifier.predict_set(new)[np.arange(200), truth].mean())
    assert np.mean(areas) < 0.65 and np.mean(accuracies) < 0.62 and np.mean(sureness) < 0.62 and np.mean(missed) < 0.2


def test_typicality_allows_for_the_choosing():
    """The chosen columns set the training rows' classes apart, and new rows fall between them."""
    new = study(300, 4000, 0, seed=10)[0]
    refused = [np.mean(panel(10).fit(*study(24, 4000, 0, seed)).typicality(new) < 0.3) for seed in range(2)]
    assert np.mean(refused) < 0.35


def test_groups_are_held_out_whole():
    (X, y), subject = study(24, 300, signal=0), np.repeat(np.arange(24), 4)
    X = X[subject] + 0.1 * study(96, 300, 0, seed=1)[0]
    assert panel(10).fit(X, y[subject], groups=subject).oob_score_ < 0.75


@pytest.mark.filterwarnings("ignore:Batch and class")
@pytest.mark.parametrize(
    "cells", [[[25, 25, 0], [0, 25, 25]], [[35, 0], [0, 35], [15, 15]], [[45, 5], [5, 45]], [[40, 10], [10, 40]]]
)
@pytest.mark.parametrize(("effect", "low", "high"), [(2, 0.8, 1), (0, 0.3, 0.63)])
def test_lopsided_batches_get_an_honest_score(cells, effect, low, high):
    y = np.concatenate([np.repeat(np.arange(len(each)), each) for each in cells])
    batch, rng = np.repeat(np.arange(len(cells)), np.sum(cells, axis=1)), np.random.default_rng(0)
    X = rng.normal(size=(100, 100)) + effect * (np.arange(100) // 3 == y[:, None]) + rng.normal(size=(3, 100))[batch]
    classifier = rpe.AutoRPEnsembleClassifier(max_features=6, random_state=0).fit(X, y, batches=batch)
    assert low <= classifier.oob_score_ <= high


def test_batches_are_centred_before_choosing_and_held_out_whole():
    (X, y), batch = study(120), np.arange(120) // 40
    X[:, REAL] += 30 * batch[:, None]
    classifier = panel().fit(X, y, batches=batch)
    new, truth = study(100, seed=1)
    new = new[:, REAL] - 50
    assert classifier.get_support(indices=True).tolist() == REAL and classifier.oob_score_ > 0.85
    assert np.mean(classifier.model_.adapt(new, class_shares="training").predict(new) == truth) > 0.85
    assert rpe.evaluate(panel(), X[:80], y[:80], batches=batch[:80]).accuracy.value > 0.8

    X = study(120, signal=0)[0]
    X[np.arange(120), batch] += 5 * y  # each batch has a marker that the others lack
    assert panel().fit(X, y, batches=batch).oob_score_ < 0.65


def test_sparse_rows_and_threads_give_the_same_model():
    X, y = study(p=600)
    X = np.where(X < -2.5, np.nan, np.maximum(X, 0))
    one, other = panel().fit(X, y), panel(n_jobs=2).fit(sparse.csr_array(X), y)
    np.testing.assert_array_equal(one.predict_proba(X), other.predict_proba(sparse.csc_matrix(X)))
    np.testing.assert_array_equal(one.oob_decision_function_, other.oob_decision_function_)


def test_balanced_weights_hold_though_the_choice_overfits_a_rare_class():
    (X, _), y = study(120, 1000, signal=0), (np.arange(120) < 15).astype(int)
    X[:, REAL] += 1.5 * y[:, None]
    plain, balanced = (panel(10, class_weight=each).fit(X, y) for each in (None, "balanced"))
    rare = balanced.oob_decision_function_[:, 1]
    assert (rare[y == 0].mean() + rare[y == 1].mean()) / 2 == pytest.approx(0.5, abs=0.04)
    new = study(300, 1000, 0, seed=1)[0]
    assert balanced.predict_proba(new)[:, 1].mean() == pytest.approx(rare[y == 0].mean(), abs=0.1)
    assert plain.oob_decision_function_[:, 1].mean() == pytest.approx(15 / 120, abs=0.03)


def test_evaluate_gives_the_share_of_folds_that_chose_each_column():
    X, y = study(p=42)
    for estimator in (panel(8), make_pipeline(StandardScaler(), panel(1))):
        features = pd.DataFrame(rpe.evaluate(estimator, X, y, cv=2, n_repeats=1, random_state=0).features)
        assert features["top"].sum() == getattr(estimator, "max_features", 1) and features["feature"][0] in REAL
        assert features["importance"].sum() == pytest.approx(1)


@pytest.mark.usefixtures("small_mixture")
def test_room_for_every_column_gives_the_plain_model():
    X, y = study(30)
    roomy, plain = panel(4).fit(X[:, 4:8], y), panel(None).fit(X[:, 4:8], y)
    np.testing.assert_array_equal(roomy.predict_proba(X[:, :4]), plain.predict_proba(X[:, :4]))
    assert roomy.get_support().all() and plain.get_support(indices=True).tolist() == [0, 1, 2, 3]


@pytest.mark.usefixtures("small_mixture")
def test_a_refit_forgets_the_panel():
    X, y = study(20)
    classifier = panel().fit(X, y).set_params(max_features=None).fit(X[:, :5], y)
    assert classifier.get_support().tolist() == [True] * 5 and classifier.model_.n_features_in_ == 5


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("y", "groups"),
    [([0, 1], None), ([0, 0, 1, 1], None), ([0, 0, 0, 1, 1, 1, 2], None), ([0, 0, 1, 1], [0] * 4), ([0, 0, 1, 1],) * 2],
)
def test_the_smallest_studies_fit(y, groups):
    X = study(len(y), signal=0)[0]
    X[:, 7] += 50 * np.array(y)
    classifier = panel(1).fit(X, y, groups=groups)
    assert np.isfinite(classifier.oob_decision_function_).all() and np.isfinite(classifier.typicality(X)).all()
    assert classifier.predict(X).tolist()[:4] == y[:4]


def test_what_cannot_work_is_refused_with_the_reason():
    X, y = study(20)
    with pytest.raises(ValueError, match="needs its row's total"):
        panel(counts=True).fit(np.abs(X), y)
    with pytest.raises(ValueError, match="X holds windows"):
        panel().fit(X.reshape(20, 2, 25), y)
    for size in (0, -1, 0.5, 3.0, True, "sqrt"):
        with pytest.raises(ValueError, match="max_features"):
            panel(size).fit(X, y)
    with pytest.raises(NotFittedError):
        panel().get_support()


@pytest.mark.large
def test_many_rows():
    (X, y), (new, truth) = study(100_000, 60, signal=0.5), study(20_000, 60, signal=0.5, seed=1)
    classifier = panel().fit(X, y)
    assert classifier.get_support(indices=True).tolist() == REAL
    assert classifier.oob_score_ == pytest.approx(classifier.score(new, truth), abs=0.015)
    assert classifier.predict_set(new)[np.arange(len(truth)), truth].mean() == pytest.approx(0.9, abs=0.015)


@pytest.mark.large
@pytest.mark.filterwarnings("ignore:Class .* rows or fewer")
def test_scikit_learn_checks():
    check_estimator(panel(2), on_skip=None)
