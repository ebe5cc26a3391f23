import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import rpe
from reference.estimators import ensemble
from reference.samples import blobs, planted

BASES = ["lda", "qda", "knn"]
X, Y = blobs(100, 10)
X_NEW, Y_NEW = blobs(1000, 10, seed=1)


@pytest.mark.parametrize("alpha", ["oob", "empirical", 0.3, 0.5, [1, 3]])
def test_two_classes_follow_the_published_rule(alpha):
    model = ensemble("qda", alpha=alpha, n_estimators=10).fit(X, Y)
    second = model.vote_shares(X_NEW)[:, 0] < model.alpha_
    assert isinstance(alpha, str) or model.alpha_ == (0.75 if alpha == [1, 3] else alpha)
    for chosen in (model.predict(X_NEW), model.predict_proba(X_NEW).argmax(axis=1), model.decision_function(X_NEW) > 0):
        np.testing.assert_array_equal(chosen, second)


@pytest.mark.parametrize("alpha", ["oob", "empirical", [1, 2, 4]])
def test_more_classes_follow_the_published_rule(alpha):
    model = ensemble("knn", alpha=alpha).fit(*blobs(90, 10, 3))
    assert model.alpha_.sum() == pytest.approx(1)
    np.testing.assert_array_equal(model.predict(X_NEW), (model.vote_shares(X_NEW) * model.alpha_).argmax(axis=1))


def test_the_published_algorithm_uses_the_training_votes():
    model = ensemble("lda", subsample=1.0).fit(X, Y)
    assert model.alpha_ == pytest.approx(rpe.estimate_alpha(model.vote_shares(X)[:, 0], Y))
    assert not hasattr(model, "oob_score_")
    for A, error in zip(model.projections_, model.estimator_errors_):
        assert error == pytest.approx(1 - LinearDiscriminantAnalysis().fit(X @ A.T, Y).score(X @ A.T, Y))


@pytest.mark.parametrize("base", BASES)
def test_out_of_bag_score_and_probabilities_are_honest(base):
    model = rpe.RPEnsembleClassifier(base, n_estimators=100, n_candidates=10, random_state=0).fit(*blobs(600, 10))
    assert model.oob_score_ == pytest.approx(model.score(X_NEW, Y_NEW), abs=0.04)
    assert model.predict_proba(X_NEW).max(axis=1).mean() == pytest.approx(model.score(X_NEW, Y_NEW), abs=0.04)


@pytest.mark.parametrize("options", [{}, {"projection": "axis"}, {"projection": "axis", "n_refinements": 3}])
def test_pure_noise_scores_near_chance(options):
    models = [
        ensemble("lda", n_estimators=100, n_candidates=30, **options).fit(*planted(42, 2000, 0, seed))
        for seed in range(12)
    ]
    assert np.mean([model.oob_score_ for model in models]) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("base", BASES)
def test_a_column_equal_to_the_label_is_used(base):
    model = ensemble(base, projection="axis", n_components=2, n_candidates=30).fit(np.column_stack([X, Y]), Y)
    assert model.score(np.column_stack([X_NEW, Y_NEW]), Y_NEW) > (0.97 if base == "knn" else 0.999)


@pytest.mark.parametrize("base", BASES)
def test_one_huge_column(base):
    units = np.where(np.arange(10) == 3, 1e9, 1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        clean = ensemble(base, standardize=True).fit(X, Y).score(X_NEW, Y_NEW)
        assert ensemble(base, standardize=True).fit(X * units, Y).score(X_NEW * units, Y_NEW) == pytest.approx(
            clean, abs=0.005
        )
    with pytest.warns(UserWarning, match="Column 3 .* standardize=True") as caught:
        ensemble(base).fit(X * units, Y)
    assert len(caught) == 1


@pytest.mark.parametrize("base", [*BASES, LogisticRegression()])
def test_balanced_weights_find_a_small_class(base):
    rows, y = planted(800, 10)
    keep = (y == 0) | (np.arange(800) < 16)
    new, truth = planted(1000, 10, seed=1)
    plain, balanced = (
        ensemble(base, class_weight=weight, n_candidates=3).fit(rows[keep], y[keep]).predict(new)
        for weight in (None, "balanced")
    )
    assert balanced[truth == 1].mean() > max(0.5, plain[truth == 1].mean() + 0.2)
    assert balanced[truth == 0].mean() < 0.3


def test_a_class_of_d_rows_is_named():
    with pytest.warns(UserWarning, match="Class 2: only 5 rows or fewer"):
        assert np.isfinite(ensemble("qda").fit(X, np.where(np.arange(100) < 5, 2, Y)).predict_proba(X_NEW)).all()


@pytest.mark.parametrize(
    ("name", "peer", "estimate"),
    [
        ("lda", LinearDiscriminantAnalysis(), "resubstitution"),
        ("lda", LinearDiscriminantAnalysis(), "split"),
        ("knn", KNeighborsClassifier(3), "loo"),
    ],
)
def test_a_scikit_learn_base_gives_the_compiled_ensemble(name, peer, estimate):
    options = dict(
        n_estimators=17 if name == "lda" else 3,
        n_candidates=3,
        error_estimate=estimate,
        n_neighbors=3,
        alpha="empirical",
    )
    compiled, foreign = (ensemble(base, **options).fit(X[:50], Y[:50]) for base in (name, peer))
    np.testing.assert_array_equal(compiled.projections_, foreign.projections_)
    np.testing.assert_allclose(compiled.estimator_errors_, foreign.estimator_errors_)
    np.testing.assert_allclose(compiled.predict_proba(X_NEW), foreign.predict_proba(X_NEW))


@pytest.mark.filterwarnings("ignore")
def test_a_scikit_learn_base_survives_degenerate_projections_but_not_its_own_errors():
    rows = np.column_stack([X[:, :4], np.zeros(100)])
    assert (
        ensemble(QuadraticDiscriminantAnalysis(), projection="axis", n_components=2).fit(rows, Y).score(rows, Y) > 0.6
    )
    with pytest.raises(ValueError, match="'C' parameter"):
        ensemble(SVC(C=-1)).fit(X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": "svm"}, "base"),
        ({"base": SVC}, "base"),
        ({"n_components": 0}, "n_components"),
        ({"n_estimators": 2.5}, "n_estimators"),
        ({"n_candidates": True}, "n_candidates"),
        ({"projection": "Haar"}, "projection"),
        ({"subsample": 0}, "subsample"),
        ({"validation_fraction": 1}, "validation_fraction"),
        ({"alpha": 1.5}, "alpha"),
        ({"alpha": [1, 2, 3]}, "alpha"),
        ({"alpha": "oob", "subsample": 1.0}, "subsample must be below 1"),
        ({"base": "knn", "n_neighbors": []}, "n_neighbors"),
        ({"base": "knn", "n_neighbors": 500}, "only 79 rows"),
        ({"base": "knn", "error_estimate": "resubstitution"}, "own neighbour"),
        ({"base": SVC(), "voting": "soft"}, "predict_proba"),
        ({"n_refinements": 1}, "projection='axis'"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"class_weight": {"0": 2}}, "class_weight names '0'"),
        ({"standardize": "yes"}, "standardize"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        rpe.RPEnsembleClassifier(**options).fit(X, Y)


def test_a_model_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("rpe._limits.allowed_memory", lambda: 8e9)
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB.*may use 8.0 GB. Lower n_estimators"):
        rpe.RPEnsembleClassifier(n_estimators=10**9).fit(X, Y)


def test_refinement_finds_two_features_that_act_through_their_product():
    rows = np.random.default_rng(0).standard_normal((1200, 150))
    y = rows[:, 17] * rows[:, 101] > 0
    plain, refined = (
        rpe.RPEnsembleClassifier(projection="axis", n_refinements=rounds, random_state=0).fit(rows[:200], y[:200])
        for rounds in (0, 3)
    )
    assert refined.score(rows[200:], y[200:]) > max(0.87, plain.score(rows[200:], y[200:]) + 0.1)
    assert set(np.argsort(refined.feature_importances_)[-2:]) == {17, 101}


@pytest.mark.parametrize("projection", ["haar", "axis"])
@pytest.mark.parametrize("base", [*BASES, pytest.param(LogisticRegression(), marks=pytest.mark.large)])
def test_importances_find_planted_features_in_any_units(base, projection):
    rows, y = planted(200, 30)
    units = 10.0 ** np.random.default_rng(1).integers(-3, 4, 30)
    model = ensemble(
        base,
        projection=projection,
        standardize=True,
        n_estimators=100 if base in BASES else 48,
        n_candidates=10 if base in BASES else 3,
    )
    importances = model.fit(rows, y).feature_importances_
    assert importances.sum() == pytest.approx(1) and importances[:3].min() > 2 * importances[3:].max()
    selector = SelectFromModel(model).fit(rows * units, y)
    np.testing.assert_allclose(selector.estimator_.feature_importances_, importances, atol=0.01)
    assert selector.get_support()[:3].all() and selector.get_support().sum() <= 5


def test_importances_see_a_difference_in_spread():
    rows, y = planted(300, 20, 0)
    rows[y == 1, :2] *= 3
    assert set(np.argsort(ensemble("qda", n_estimators=200).fit(rows, y).feature_importances_)[-2:]) == {0, 1}


@pytest.mark.parametrize("projection", ["haar", "axis"])
def test_wide_sparse_data_gives_the_dense_result(projection):
    rows, y = planted(40, 700, 40)
    rows[rows < 1] = 0
    dense, thin = (
        ensemble("qda", projection=projection, n_candidates=20).fit(form(rows), y)
        for form in (np.array, sparse.csr_array)
    )
    np.testing.assert_array_equal(dense.predict_proba(rows), thin.predict_proba(sparse.csr_array(rows)))


def test_axis_members_are_indices():
    rows = sparse.random_array((60, 1_000_000), density=1e-4, random_state=np.random.default_rng(0), format="csr")
    model = ensemble("lda", projection="axis").fit(rows, Y[:60])
    assert model.selected_features_.shape == (40, 5) and model.selected_features_.max() > 900_000
    assert sum(np.asarray(field).nbytes for field in model.model_.__getstate__()["rule"].values()) < 50_000


def test_a_few_tiny_columns_give_a_warning():
    with pytest.warns(UserWarning, match="standardize=True"):
        ensemble("lda").fit(X * np.where(np.arange(10) < 3, 1e-9, 1), Y)


@pytest.mark.parametrize("weight", [1e308, 5e-324, np.float32(3e38), 2**62])
def test_only_the_ratios_of_alpha_matter(weight):
    rows, y = blobs(40, 3)
    assert ensemble("lda", alpha=[weight, weight]).fit(rows, y).alpha_ == 0.5
