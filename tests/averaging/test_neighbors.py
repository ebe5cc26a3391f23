import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

import rpe
from reference.samples import blobs, noisy_disc
from rpe._averaging.neighbors import fit as neighbors

N, DRAWS = 12, 200_000
LINE, LABELS = np.arange(N)[:, None], np.arange(N) % 2
FORMS = st.sampled_from([np.array, sparse.csr_array])

pytestmark = pytest.mark.filterwarnings("ignore:Class .* rows or fewer")


@pytest.mark.parametrize("m", [0.5, 1, 2, 10.5, 12, 40, 1e9])
def test_perturbed_weights_equal_a_simulation(m):
    chosen = np.maximum(np.arange(1, N + 1), np.random.default_rng(0).uniform(0, m, (DRAWS, N))).argmin(axis=1)
    weights = rpe.PerturbedNeighborClassifier(m).fit(LINE, LABELS).local_weights([[-1]]).toarray()[0]
    np.testing.assert_allclose(weights, np.bincount(chosen, minlength=N) / DRAWS, atol=0.004)
    assert neighbors.perturbed_weights(m, N).sum() == pytest.approx(1)


@pytest.mark.parametrize("q", [0.05, 0.4, 1])
def test_bagged_weights_equal_a_simulation(q):
    present = np.random.default_rng(0).random((DRAWS, N)) < q
    chosen = present[present.any(axis=1)].argmax(axis=1)
    weights = rpe.BaggedNeighborClassifier(q).fit(LINE, LABELS).local_weights([[-1]]).toarray()[0]
    np.testing.assert_allclose(weights, np.bincount(chosen, minlength=N) / len(chosen), atol=0.004)


def shared_weights(X, query, by_rank):
    distances = ((X - query) ** 2).sum(axis=1)
    return np.array([by_rank[np.sort(distances) == distance].mean() for distance in distances])


@given(st.integers(4, 300), st.integers(1, 20), st.sampled_from([0.01, 0.3, 1]), st.booleans(), FORMS)
def test_equidistant_rows_share_their_weights(n, p, q, whole, form):
    (X, y), (queries, _) = blobs(n, p, 3, seed=n), blobs(11, p, 3)
    X, queries = (np.round(X), np.round(queries)) if whole else (X * np.exp(X), queries)
    rule = rpe.BaggedNeighborClassifier(q).fit(form(X), y)
    expected = np.array([shared_weights(X, query, neighbors.bagged_weights(q, n)) for query in queries])
    np.testing.assert_allclose(rule.local_weights(queries).toarray(), expected, atol=1e-12)
    np.testing.assert_allclose(rule.predict_proba(queries), expected @ np.eye(3)[y], atol=1e-12)


@pytest.mark.parametrize("kind", ["plain", "whole", "misleading sample"])
def test_few_ranks_among_many_rows(kind):
    X, y = blobs(2048, 2)
    X = np.round(X * 3) if kind == "whole" else X
    X[::8] *= 1e-3 if kind == "misleading sample" else 1
    expected = shared_weights(X, 0, neighbors.bagged_weights(0.1, 2048))
    np.testing.assert_allclose(
        rpe.BaggedNeighborClassifier(0.1).fit(X, y).local_weights([[0, 0]]).toarray()[0], expected, atol=1e-12
    )


def test_with_every_row_present_it_is_scikit_learns_nearest_neighbor():
    (X, y), (queries, _) = blobs(5000, 7, 4), blobs(500, 7, 4, seed=1)
    np.testing.assert_array_equal(
        rpe.BaggedNeighborClassifier(1).fit(X, y).predict(queries), KNeighborsClassifier(1).fit(X, y).predict(queries)
    )


@pytest.mark.parametrize(
    ("rule", "choices", "name"),
    [
        (rpe.BaggedNeighborClassifier, neighbors.bagged_choices, "q_"),
        (rpe.PerturbedNeighborClassifier, neighbors.perturbed_choices, "m_"),
    ],
)
def test_auto_equals_explicit_leave_one_out(rule, choices, name):
    X, y = blobs(30, 2, gap=1)

    def brier(choice):
        shares = [rule(choice).fit(np.delete(X, i, 0), np.delete(y, i)).predict_proba(X[[i]])[0] for i in range(30)]
        return ((shares - np.eye(2)[y]) ** 2).sum()

    assert getattr(rule().fit(X, y), name) == min(choices(30), key=brier)


@pytest.mark.parametrize("rule", [rpe.BaggedNeighborClassifier, rpe.PerturbedNeighborClassifier])
def test_defaults_come_near_the_bayes_risk(rule):
    assert 1 - rule().fit(*noisy_disc(20_000, 0)).score(*noisy_disc(2500, 1)) < 0.2 + 0.025


@given(st.integers(4, 60), st.sampled_from([1, 2, 3, 40]), st.sampled_from(["plain", "whole", "uneven"]), FORMS)
def test_layered_neighbors_match_the_definition(n, p, kind, form):
    rows = np.random.default_rng(n).standard_normal((n + 5, min(p, 3)))
    rows = np.pad(np.round(rows) if kind != "plain" else rows, ((0, 0), (p - rows.shape[1], 0)))
    rows[:, -1] *= 1e12 if kind == "uneven" else 1
    X, queries = rows[:n], rows[n:]
    weights = rpe.LayeredNeighborClassifier().fit(form(X), np.arange(n) % 2).local_weights(queries).toarray()
    for query, row in zip(queries, weights):
        inside = [
            ((np.minimum(x, query) <= X) & (np.maximum(x, query) >= X)).all(axis=1) & (x != X).any(axis=1) for x in X
        ]
        layered = ~np.any(inside, axis=1)
        np.testing.assert_allclose(row, layered / layered.sum())


def test_the_layered_rule_has_a_size_limit():
    with pytest.raises(ValueError, match="50,001 rows.*50,000 at most"):
        rpe.LayeredNeighborClassifier().fit(*blobs(50_001, 1))


def test_one_huge_column_gives_a_warning():
    X, y = blobs()
    with pytest.warns(UserWarning, match="Column 0 .* StandardScaler"):
        rpe.BaggedNeighborClassifier().fit(X * np.r_[1e9, [1] * 7], y)


@pytest.mark.parametrize(
    "rule",
    [rpe.BaggedNeighborClassifier(0), rpe.BaggedNeighborClassifier("best"), rpe.PerturbedNeighborClassifier(np.inf)],
)
def test_bad_arguments_are_named(rule):
    with pytest.raises(ValueError, match=r"^[mq]\b.* must be"):
        rule.fit(LINE, LABELS)
