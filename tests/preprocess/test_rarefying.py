"""Counting the reads of a row, rarefying it, and choosing the depths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from reference.reader import steps
from reference.reads import reads
from rpe._preprocess.counts.fit import fit_proportions, matched_depths
from rpe._preprocess.counts.rarefying import Cells, binomial_quantiles, count_reads, rarefy, uniforms
from rpe._preprocess.counts.saved import read_proportions, write_proportions
from rpe._preprocess.step import Rows
from rpe._scoring.fields import Fields


def shares(X):
    return X / X.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("form", [np.array, shares, lambda X: (100 * shares(X)).astype(np.float32).astype(float)])
@pytest.mark.parametrize(("n_taxa", "least"), [(300, 1), (300, 2), (300, 10), (12, 1)])
def test_reads_are_recovered_from_any_unit(form, n_taxa, least):
    X = reads(0, np.full(40, 3000), n_taxa)
    X[least > X] = 0
    assert_array_equal(count_reads(Cells.of(form(X)))[0], X[X > 0])


def test_and_nearly_from_rounded_proportions():
    X = reads(0, np.full(40, 3000))
    cells = Cells.of(shares(X).round(5))
    assert_allclose(cells.sums(count_reads(cells)[0]), X.sum(axis=1), rtol=0.03)


def test_values_near_multiples_of_the_least_are_not_singletons():
    X = np.array([[20.0, 41, 62, 0, 0], [9, 9, 9, 24, 46], [3, 3, 3, 5, 9], [2, 2, 2, 4, 5]])
    assert_array_equal(count_reads(Cells.of(X))[0], X[X > 0])


@pytest.mark.parametrize(("n", "p"), [(1, 0.3), (12, 0.5), (12, 0.95), (900, 0.01), (1100, 0.01), (500, 0.8), (7, 1)])
def test_quantiles_are_scipys(n, p):
    u = (np.arange(5000) + 0.5) / 5000
    errors = np.abs(binomial_quantiles(u, np.full(5000, float(n)), np.full(5000, float(p))) - stats.binom.ppf(u, n, p))
    assert errors.mean() <= (0 if n * min(p, 1 - p) < 10 else 0.05)


def test_random_numbers_are_independent_even_where_every_taxon_is_found():
    X = np.random.default_rng(0).poisson(40, (2000, 10)) + 1.0
    u = uniforms(Cells.of(X), X.ravel()).reshape(X.shape)
    assert stats.kstest(u.ravel(), "uniform").pvalue > 0.01
    assert np.abs(np.corrcoef(u.T, X.T)[:10] - np.eye(10, 20)).max() < 0.09


def test_a_rarefied_sample_is_like_one_that_was_sequenced_less():
    deep, shallow = (reads(seed, np.full(500, depth), spread=0) for seed, depth in enumerate([20_000, 2000]))
    before = shallow.copy()
    rarefy(deep, np.full(500, 2000), 1)
    rarefy(shallow, np.full(500, 3000), 1)
    assert_array_equal(shallow, before)
    for count in range(4):
        assert np.mean(deep == count) == pytest.approx(np.mean(shallow == count), abs=0.005)


def test_each_row_gets_the_least_depth_that_a_class_has_at_its_rank():
    own = 100.0 * np.arange(1, 9)
    depths, cap = matched_depths(np.append(own[::-1], 450 + own / 10), np.repeat([0, 1], 8))
    assert cap == 520 and depths[8:].tolist() == depths[7::-1].tolist() == [100, 200, 300, 400, 500, 510, 520, 520]


@pytest.mark.parametrize("failed", [0, 3])
@pytest.mark.parametrize("size", [1, 2, 3, 4, 20])
def test_a_failed_sample_sets_no_other_rows_depth(size, failed):
    depths, cap = matched_depths(np.append(failed, np.full(size + 19, 1000.0)), np.repeat([0, 1], [size, 20]))
    assert cap == 1000 and (depths == 1000).all()


@pytest.mark.parametrize(("n_taxa", "least"), [(8, 1), (300, 1), (300, 3), (13_000, 1)])
def test_the_saved_step_gives_the_readers_rows(n_taxa, least):
    X = reads(0, np.geomspace(500, 5000, 12), n_taxa)
    state = write_proportions(fit_proportions(X * (least <= X), True)[0])
    assert state["least_reads"] == least and state["usual"].size == (n_taxa if n_taxa < 1000 else 4096)
    new = reads(1, np.geomspace(100, 1e6, 8), n_taxa)
    new[0], new[2], new[3], new[4, ::5] = 0, new[2] ** 0.9, shares(new)[3].round(5), np.nan
    step, expected = read_proportions(Fields(state), n_taxa, 2), [steps.proportions(state, steps.Row(x)) for x in new]
    found = step.apply(Rows(new), 1).values
    assert_allclose(found, [row.values for row in expected], rtol=2e-7)
    assert_array_equal(step.apply(Rows(sparse.csr_array(new)), 1).values.toarray(), found)
    assert_array_equal([step.apply(Rows(row[None]), 1).values[0] for row in new], found)
