import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import rpe
from reference import trees as twin
from reference.samples import blobs, noisy_disc
from rpe._sklearn.arguments import seed

RANDOM = {"purely_random": rpe.PurelyRandomForestClassifier, "scale_invariant": rpe.ScaleInvariantForestClassifier}

pytestmark = pytest.mark.filterwarnings("ignore:Class .* rows or fewer")


def sample(n, p, n_classes, whole):
    (X, y), (queries, _) = blobs(n, p, n_classes, seed=n), blobs(25, p, n_classes)
    return (np.round(X), y, np.round(2 * queries) / 2) if whole else (X, y, queries)


def twin_shares(trees, queries, y):
    labels = [[tree.leaf(x).label for tree in trees] for x in queries]
    votes = np.array([np.bincount([k for k in row if k >= 0] or y, minlength=y.max() + 1) for row in labels])
    return votes / votes.sum(axis=1, keepdims=True)


SAMPLES = st.builds(sample, st.integers(4, 50), st.integers(1, 5), st.integers(2, 4), st.booleans())


@given(SAMPLES, st.sampled_from(list(RANDOM)), st.integers(1, 60))
def test_random_trees_match_the_twin(data, rule, n_cuts):
    X, y, queries = data
    forest = RANDOM[rule](4, n_cuts=n_cuts, random_state=1).fit(X, y)
    trees = [twin.grow(X, y, rule, seed(1), number, n_cuts) for number in range(4)]
    np.testing.assert_allclose(forest.predict_proba(queries), twin_shares(trees, queries, y))
    for x, weights in zip(queries, forest.local_weights(queries).toarray()):
        leaves = [rows for tree in trees if len(rows := tree.leaf(x).rows)] or [np.arange(len(y))]
        np.testing.assert_allclose(
            weights, np.mean([np.bincount(rows, minlength=len(y)) / len(rows) for rows in leaves], axis=0)
        )


@given(SAMPLES, st.integers(1, 3), st.booleans(), st.sampled_from([np.array, sparse.csr_array]))
def test_breimans_trees_match_the_twin(data, max_features, bootstrap, form):
    X, y, queries = data
    forest = rpe.BreimanForestClassifier(3, max_features=max_features, bootstrap=bootstrap, random_state=1).fit(
        form(X), y
    )
    trees = [twin.grow(X, y, "breiman", seed(1), number, 0, max_features, bootstrap) for number in range(3)]
    np.testing.assert_allclose(forest.predict_proba(queries), twin_shares(trees, queries, y))


def test_breimans_trees_are_pure_even_where_no_cut_gains():
    X, y = blobs(9000, 3)
    assert rpe.BreimanForestClassifier(1, bootstrap=False, random_state=0).fit(X, y).score(X, y) == 1
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert rpe.BreimanForestClassifier(1, bootstrap=False).fit(X, y).score(X, y) == 1


def test_the_scale_invariant_forest_ignores_increasing_transforms():
    (X, y), (queries, _) = blobs(200, 4, 3), blobs(300, 4, 3, seed=1)
    forest = rpe.ScaleInvariantForestClassifier(50, random_state=0)
    np.testing.assert_array_equal(
        forest.fit(X, y).predict_proba(queries), forest.fit(np.exp(X), y).predict_proba(np.exp(queries))
    )


@pytest.mark.parametrize("forest", RANDOM.values())
def test_defaults_come_near_the_bayes_risk(forest):
    assert 1 - forest(random_state=0).fit(*noisy_disc(20_000, 0)).score(*noisy_disc(10_000, 1)) < 0.2 + 0.025


@pytest.mark.parametrize(
    ("forest", "message"),
    [
        (rpe.PurelyRandomForestClassifier(n_cuts=0), "n_cuts"),
        (rpe.PurelyRandomForestClassifier(n_cuts=2**30), "Lower n_cuts"),
        (rpe.ScaleInvariantForestClassifier(0), "n_estimators"),
        (rpe.BreimanForestClassifier(max_features="all"), "max_features"),
        (rpe.BreimanForestClassifier(max_features=1.5), "max_features"),
        (rpe.BreimanForestClassifier(bootstrap=None), "bootstrap"),
    ],
)
def test_bad_arguments_are_named(forest, message):
    with pytest.raises(ValueError, match=message):
        forest.fit(*blobs())


def test_a_forest_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("rpe._limits.allowed_memory", lambda: 8e9)
    with pytest.raises(MemoryError, match="GB. Lower n_estimators"):
        rpe.BreimanForestClassifier(10**9).fit(*blobs())


@pytest.mark.parametrize("kind", [rpe.PurelyRandomForestClassifier, rpe.ScaleInvariantForestClassifier])
def test_a_pickle_holds_no_rows_and_is_given_them_for_its_weights(kind):
    X = np.random.default_rng(0).normal(size=(30, 4))
    forest = kind(10, random_state=0).fit(X, np.arange(30) % 2)
    stored = pickle.dumps(forest)
    assert X[3].tobytes() not in stored and X[:4, 3].tobytes() not in stored
    with pytest.raises(ValueError, match="training_rows"):
        pickle.loads(stored).local_weights(X[:5])
    weights = pickle.loads(stored).local_weights(X[:5] + 1, training_rows=X)
    np.testing.assert_array_equal(weights.toarray(), forest.local_weights(X[:5] + 1).toarray())
