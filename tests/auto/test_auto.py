import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectFromModel

import rpe
from reference.samples import blobs, planted, replicated
from rpe._auto.columns import choose_columns
from rpe._auto.members import kernel as kernel_ridge
from rpe._auto.members.learner import Task
from rpe._auto.members.sparse_ridge import SparseRidgeLearner
from rpe._auto.views.standardised import Standardised
from rpe._training.data import Training
from rpe._training.runner import Runner


def auto(**options):
    return rpe.AutoRPEnsembleClassifier(random_state=0, **options)


def task(X, y, groups=None):
    data = Training(X, y.astype(np.int64), np.ones(y.max() + 1), groups)
    return Task(Standardised(), data, np.argsort(data.group_of, kind="stable"), 0, Runner(1))


@pytest.mark.parametrize("kind", [kernel_ridge.KernelLearner(("linear", "Gaussian")), SparseRidgeLearner()])
def test_twins_give_no_member_away(kind):
    def best_accuracy(seed, with_groups):
        X, y, subject = replicated(60, 4, p=120, gap=0, seed=seed)
        members = kind.fit(task(X, y, subject if with_groups else None)).members
        return max((each.held_out.argmax(axis=2) == y).mean(axis=1).max() for each in members)

    assert np.mean([best_accuracy(seed, True) for seed in range(8)]) < 0.6 and best_accuracy(0, False) > 0.8


def test_the_report_lists_only_ensembles_with_weight():
    model = auto(keep_rows=True).fit(*blobs(100, 10, 3))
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
    assert len(choose_columns(Training(X, np.arange(2000) % 2, np.ones(2)), keep_constant=False).columns) < 5000


def test_one_huge_column_costs_little():
    X, y = rpe.datasets.make_laplace(1200, random_state=0)
    rescaled = X * np.where(np.arange(50) == 49, 1e9, 1)
    clean, huge = (auto().fit(rows[:200], y[:200]).score(rows[200:], y[200:]) for rows in (X, rescaled))
    assert huge > clean - 0.03


def test_units_do_not_decide_which_columns_are_kept(monkeypatch):
    monkeypatch.setattr("rpe._auto.columns.LEAST_VALUES", 0)
    rng, units = np.random.default_rng(0), np.where(np.arange(4000) < 10, 1e-6, 1)
    dense = rng.standard_normal((40, 4000)) * units
    thin = dense * (rng.random(dense.shape) < np.where(np.arange(4000) < 10, 0.5, 0.03))
    whole, *parts = (choose_columns(Training(X, None, None), False) for X in (dense, thin, sparse.csr_array(thin)))
    assert whole.columns is None and len(parts[0].columns) == 1000 and parts[0].columns[9] == 9
    np.testing.assert_array_equal(parts[0].columns, parts[1].columns)


def test_a_difference_in_spread_is_found_among_many_columns():
    (X, y), (new, truth) = planted(80, 5000, 0), planted(200, 5000, 0, seed=1)
    X[y == 1, :20] *= 5
    new[truth == 1, :20] *= 5
    assert auto().fit(X, y).score(new, truth) > 0.9


def test_two_features_that_act_through_their_product_are_found():
    X = np.random.default_rng(0).standard_normal((700, 60))
    y = X[:, 17] * X[:, 41] > 0
    model = auto().fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.85 and set(np.argsort(model.feature_importances_)[-2:]) == {17, 41}


def test_importances_find_planted_features_behind_shared_noise():
    X, y = planted(70, 1500, 20, gap=1.5)
    X += np.random.default_rng(1).standard_normal((70, 3)) @ np.random.default_rng(2).standard_normal((3, 1500))
    for keep_rows in (True, False):
        assert (np.argsort(-auto(keep_rows=keep_rows).fit(X, y).feature_importances_)[:20] < 20).sum() >= 18


@pytest.mark.filterwarnings("ignore:Class")
def test_a_class_of_two_rows_gets_near_its_share():
    for seed in range(4):
        rng, y = np.random.default_rng(seed), np.arange(100) < 2
        model = auto().fit(rng.normal(size=(100, 10)) + 4 * np.outer(y, np.arange(10) < 4), y)
        assert model.predict_proba(rng.normal(size=(500, 10)))[:, 1].mean() < 0.06


@pytest.mark.filterwarnings("ignore:Class")
@pytest.mark.parametrize("p", [2, 10, 300])
def test_two_rows_a_class_of_noise_are_near_even(p):
    new = planted(100, p, 0, seed=99)[0]
    assert max(auto().fit(*planted(4, p, 0, seed)).predict_proba(new).max(axis=1).mean() for seed in range(12)) < 0.7


@pytest.mark.parametrize(
    ("n", "p", "n_classes"), [pytest.param(400, 30, 100, marks=pytest.mark.large), (60, 30_000, 2)]
)
def test_the_memory_guard_counts_near_the_peak(n, p, n_classes, monkeypatch):
    counted, (X, y) = [], blobs(n, p, n_classes)
    monkeypatch.setattr("rpe._auto.members.running.require_memory", lambda n_bytes, _: counted.append(n_bytes))
    tracemalloc.start()
    with warnings.catch_warnings(action="ignore"):
        auto(n_jobs=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 / 1.5 < counted[0] / peak < 1.5
