"""A blank row, or one in other units, gets the class shares and every class in its set. A sound one loses nothing."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import rpe
from reference.reader.guard import extent
from rpe._core.common.matrix import Matrix
from rpe._core.typicality.extent import extents
from rpe._model import build_model

Y = np.repeat([0, 1], [60, 20])
SHARES = [0.75, 0.25]


def draw(kind, seed):
    rng = np.random.default_rng(seed)
    if kind == "windows":
        return 9 + rng.normal(size=(80, 3, 30)) * (1 + Y)[:, None, None] - 4 * np.arange(3)[:, None]
    X = rng.normal(size=(80, 40)) + 2 * np.outer(Y, np.arange(40) < 5)
    return {"centred": X, "offset": X + 100, "skewed": np.exp(X), "sparse": (X > 1).astype(float)}[kind]


def unguarded(model):
    return build_model(replace(model._contents, guard=None))


def fit(X, y=Y, **settings):
    return rpe.AutoRPEnsembleClassifier(random_state=0, **settings).fit(X, y).model_


@pytest.mark.parametrize("kind", ["centred", "offset", "skewed", "sparse", "windows"])
def test_broken_rows_get_the_class_shares_and_sound_ones_lose_nothing(kind):
    model, new = fit(draw(kind, 0)), draw(kind, 1)
    for rows in (0 * new, 1000 * new, new / 1000, 0 * new + new.mean(), np.nan * new):
        np.testing.assert_allclose(model.predict_proba(rows), [SHARES] * 80, atol=1e-6)
        assert model.predict_set(rows).all()
    np.testing.assert_array_equal(model.predict_proba(new), unguarded(model).predict_proba(new))


def test_a_panel_an_ensemble_and_other_shares_are_guarded_too():
    X = draw("offset", 0)
    ensemble = rpe.RPEnsembleClassifier(n_estimators=32, n_candidates=4, class_weight="balanced").fit(X, Y)
    np.testing.assert_allclose(ensemble.predict_proba(X[:1] / 1000), [[0.5, 0.5]])
    np.testing.assert_allclose(fit(X, max_features=3).predict_proba([[0, 0, 0]]), [SHARES])
    np.testing.assert_allclose(fit(X).adapt(class_shares=[0.1, 0.9]).predict_proba(0 * X[:1]), [[0.1, 0.9]])


@pytest.mark.parametrize(("decimals", "is_broken"), [(6, True), (0, False)])
def test_a_narrow_row_of_one_value_is_broken_unless_values_often_tie(decimals, is_broken):
    y = np.arange(80) % 2
    X = (8 + np.random.default_rng(0).normal(size=(80, 4)) + 2 * y[:, None]).round(decimals)
    model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[np.ptp(X, axis=1) > 0], y[np.ptp(X, axis=1) > 0])
    constant, nearly = model.predict_proba([[10, 10, 10, 10], [10, 10, 10, 10.001]])[:, 1]
    assert nearly > 0.9 and (constant < 0.6) == is_broken


def test_an_extreme_case_stays_a_sure_one():
    assert fit(draw("centred", 0)).predict_proba(draw("centred", 1) + 8 * (np.arange(40) < 5))[:, 1].min() > 0.5


def test_one_broken_training_row_does_not_lift_the_guard():
    X = draw("offset", 0)
    X[0], X[1] = 0, 1000 * X[1]
    np.testing.assert_allclose(fit(X).predict_proba(X[:2]), [SHARES] * 2)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_what_is_usual_in_training_is_not_broken():
    rng = np.random.default_rng(0)
    of_any_size = draw("skewed", 0) * np.exp(3 * rng.normal(size=(80, 1)))
    often_blank = draw("sparse", 0) * (np.arange(80) % 10 > 0)[:, None]
    one_column = draw("centred", 0)[:, :1]
    for X, new in ((of_any_size, 30 * of_any_size), (often_blank, often_blank), (one_column, one_column / 5)):
        model = fit(X)
        np.testing.assert_array_equal(model.predict_proba(new), unguarded(model).predict_proba(new))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_very_rare_class_of_another_size_is_not_broken():
    X, y = np.random.default_rng(0).normal(10, size=(400, 12)), np.repeat([0, 1], [397, 3])
    X[y == 1] *= 50
    assert fit(X, y).predict(X[-3:]).tolist() == [1] * 3


def test_imputed_values_do_not_make_a_row_seem_blank():
    X = np.random.default_rng(0).normal(size=(80, 300)) + np.outer(Y, 4 * (np.arange(300) < 5))
    model, rows = fit(X), np.where(np.arange(300) < 20, X, np.nan)
    np.testing.assert_array_equal(model.predict_proba(rows), unguarded(model).predict_proba(rows))


def test_trust_fades_and_explanations_follow_it():
    X = draw("offset", 0)
    model, rows = fit(X), X[-1] * np.array([[2], [4], [7]])
    prior, logits = np.log(1 / 3), model.decision_function(rows)
    kept = (logits - prior) / (unguarded(model).decision_function(rows) - prior)
    assert kept[0] == pytest.approx(1) and 0.4 < kept[1] < 0.8 and kept[2] == pytest.approx(0, abs=1e-9)
    found = model.explain(rows)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), logits, atol=1e-9)


def test_a_row_that_lacks_the_important_features_is_unsure_and_keeps_its_class_in_the_set():
    model, new = fit(draw("centred", 0)), draw("centred", 1)
    new[:, :5] = np.nan
    assert np.abs(model.predict_proba(new) - SHARES).mean() < 0.12
    assert model.predict_set(new)[np.arange(80), Y].all()


@pytest.mark.parametrize(("width", "length"), [(1, 1), (7, 7), (21, 21), (61, 10)])
def test_extents_match_their_slow_twin(width, length):
    X = np.maximum(np.random.default_rng(0).normal(size=(30, width)), 0) * np.resize([1, -1, 1], (30, 1))
    found = extents(Matrix(X), length)
    np.testing.assert_allclose(found.T, [extent(row, length) for row in X])
    if length == width:
        np.testing.assert_array_equal(extents(Matrix(sparse.csr_array(X)), length), found)
