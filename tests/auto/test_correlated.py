"""The view of a few correlated columns among independent noise."""

import numpy as np
import pytest

import rpe
from rpe._auto.views import correlated
from rpe._auto.views.correlated import find_correlated
from rpe._scoring.explanation import widen


def factors(n, p, seed=0):
    """Three factors, each seen in four columns with either sign, among noise in many units."""
    rng = np.random.default_rng(seed)
    X, hidden, columns = rng.normal(size=(n, p)), rng.normal(size=(n, 3)), np.linspace(0, p - 1, 12).astype(int)
    X[:, columns] = hidden[:, np.arange(12) % 3] * np.where(np.arange(12) < 6, 1, -1) + 0.3 * X[:, columns]
    return X * 10.0 ** (np.arange(p) % 5), hidden, columns


@pytest.mark.parametrize("p", [100, 4000])
def test_the_columns_are_found_and_their_units_do_not_matter(p):
    X, _, columns = factors(120, p)
    view = find_correlated(X, 0)
    spreads = widen(view.transform(X).std(axis=0), view.columns, p)
    assert spreads[columns].min() > 0.8 * spreads.max() > 3 * np.delete(spreads, columns).max()
    assert len(view.columns) < 16


def test_a_stronger_correlation_counts_for_more():
    X = np.random.default_rng(0).normal(size=(500, 40))
    X[:, 1], X[:, 3] = X[:, 0] + 0.1 * X[:, 1], X[:, 2] + 2 * X[:, 3]
    spreads = find_correlated(X, 0).transform(X).std(axis=0)
    assert len(spreads) == 4 and spreads[:2].min() > 2 * spreads[2:].max()


def test_there_is_no_view_of_noise_or_where_most_columns_correlate():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(100, 300))
    assert find_correlated(noise, 0) is None
    assert find_correlated(noise + rng.normal(size=(100, 1)), 0) is None


def test_one_wild_row_hides_nothing():
    X, _, columns = factors(400, 100)
    X[0] = 8 * X.std(axis=0)
    assert set(columns) <= set(find_correlated(X, 0).columns)


def test_the_comparisons_grow_in_proportion_to_the_columns():
    rng = np.random.default_rng(0)
    few, many = (correlated._blocks(rng.normal(size=(p, 10)), rng) for p in (2000, 20_000))
    assert sum(len(block) ** 2 for block in many) < 11 * sum(len(block) ** 2 for block in few)


def test_factors_that_act_together_are_found_among_noise():
    X, hidden, _ = factors(700, 300)
    y = hidden.prod(axis=1) > 0
    model = rpe.AutoRPEnsembleClassifier(ordered=False, random_state=0).fit(X[:200], y[:200])
    best = min(model.ensembles_, key=lambda member: member["oob_error"])
    assert model.score(X[200:], y[200:]) > 0.7 and best["view"] == "correlated"
