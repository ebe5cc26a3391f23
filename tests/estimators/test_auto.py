import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Ridge

import rpe
from reference.samples import blobs, planted
from rpe._fit.data import Training
from rpe._fit.mixture import kernel_ridge, recipes
from rpe._fit.mixture.members import Award
from rpe._fit.runner import Runner
from rpe._models.mixture.views import Standardised


def auto(**options):
    return rpe.AutoRPEnsembleClassifier(random_state=0, **options)


@pytest.mark.parametrize("weights", [[1, 1, 1], [1, 0.2, 0.5]])
def test_ridge_and_its_leave_one_out_equal_scikit_learn_refits(weights):
    X, y = blobs(30, 40, 3)
    Y, weights = np.eye(3)[y], np.array(weights, float)[y]
    coefficients, intercept, held_out = kernel_ridge.ridge_fit(X @ X.T, Y, weights, 7.0)
    expected = Ridge(7.0).fit(X, Y, weights).predict(X) - np.average(Y, axis=0, weights=weights)
    np.testing.assert_allclose(X @ X.T @ coefficients.T + intercept, expected, atol=1e-10)
    for i, rest in enumerate(~np.eye(30, dtype=bool)):
        expected = Ridge(7.0).fit(X[rest], Y[rest], weights[rest]).predict(X[[i]])[0]
        np.testing.assert_allclose(
            held_out[i], expected - np.average(Y[rest], axis=0, weights=weights[rest]), atol=1e-10
        )


def test_rows_beyond_the_cap_are_scored_as_new_rows(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "MOST_ROWS", 40)
    X, y = blobs(100, 5)
    entry = kernel_ridge.KernelKind().fit(Standardised(), Training(X, y, np.ones(2)), 0, Runner(1))
    for entrant in entry.entrants:
        part = entry.part([Award(3, float(each is entrant)) for each in entry.entrants])
        assert np.isclose(part.class_scores(X, 1), entrant.held_out[3]).all(axis=1).sum() == 60


def test_the_report_lists_only_ensembles_with_weight():
    model = auto().fit(*blobs(100, 10, 3))
    weights = [entry["weight"] for entry in model.ensembles_]
    assert weights == sorted(weights, reverse=True) and min(weights) > 0 and sum(weights) == pytest.approx(1)
    assert all(0 < entry["oob_error"] < 0.6 for entry in model.ensembles_)
    assert sum(len(getattr(part, "gammas", [0])) for part in model.model_._contents.scorer.parts) == len(weights) < 32


def test_pure_noise_scores_near_chance():
    models = [auto().fit(*planted(42, 2000, 0, seed)) for seed in range(12)]
    assert np.mean([model.oob_score_ for model in models]) == pytest.approx(0.5, abs=0.07)
    assert np.mean([model.predict_proba(planted(100, 2000, 0, 99)[0]).max(axis=1) for model in models]) < 0.65


def test_out_of_bag_score_and_probabilities_are_honest():
    models, (new, truth) = [auto().fit(*blobs(150, 20, 3, seed)) for seed in range(8)], blobs(2000, 20, 3, seed=99)
    accuracy = np.mean([model.score(new, truth) for model in models])
    assert np.mean([model.oob_score_ for model in models]) == pytest.approx(accuracy, abs=0.03)
    assert np.mean([model.predict_proba(new).max(axis=1) for model in models]) == pytest.approx(accuracy, abs=0.03)


def test_a_few_features_in_any_units_are_found():
    units = 10.0 ** np.random.default_rng(1).integers(-3, 4, 1000)
    (X, y), (new, truth) = planted(100, 1000, gap=1.5), planted(500, 1000, seed=1, gap=1.5)
    selector = SelectFromModel(auto(), max_features=3).fit(X * units, y)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2]
    assert selector.estimator_.score(new * units, truth) > 0.85


def test_balanced_weights_find_a_small_class():
    (X, y), (new, truth) = planted(784, 10), planted(1000, 10, seed=1)
    keep = (y == 0) | (np.arange(784) < 16)
    plain, balanced = (auto(class_weight=weight).fit(X[keep], y[keep]).predict(new) for weight in (None, "balanced"))
    assert balanced[truth == 1].mean() > max(0.45, plain[truth == 1].mean() + 0.2)


def test_wide_sparse_data_is_viewed_within_a_budget():
    X = sparse.random_array((2000, 200_000), density=0.001, random_state=np.random.default_rng(0), format="csr")
    assert len(recipes.choose_columns(Training(X, np.arange(2000) % 2, np.ones(2))).columns) < 5000


def test_one_huge_column_costs_little():
    X, y = rpe.datasets.make_laplace(1200, random_state=0)
    rescaled = X * np.where(np.arange(50) == 49, 1e9, 1)
    clean, huge = (auto().fit(rows[:200], y[:200]).score(rows[200:], y[200:]) for rows in (X, rescaled))
    assert huge > clean - 0.03
