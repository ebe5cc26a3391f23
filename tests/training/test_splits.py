"""No split separates the rows of a group."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rpe._training import groups as grouping
from rpe._training import splits
from rpe._training.data import Training


@st.composite
def studies(draw):
    """Groups of unequal sizes, which hold one class each or several."""
    rng, n_classes = np.random.default_rng(draw(st.integers(0, 9999))), draw(st.integers(2, 4))
    groups = np.repeat(np.arange(size := draw(st.integers(n_classes, 25))), rng.integers(1, 7, size))
    mixed = (rng.random(len(groups)) < draw(st.sampled_from([0, 0.2, 1]))) & (np.diff(groups, prepend=-1) == 0)
    y, order = (
        np.where(mixed, rng.integers(n_classes, size=len(groups)), groups % n_classes),
        rng.permutation(len(groups)),
    )
    return Training(None, y[order].astype(np.int64), np.ones(n_classes), groups[order].astype(np.int64))


@given(studies(), st.sampled_from([0.3, 0.8, 1]), st.sampled_from([0, 0.5]), st.booleans())
def test_a_block_takes_one_row_of_a_cell_and_leaves_whole_groups_out(data, share, held, fixed):
    plan = splits.plan_subsample(data, share=share, validation_fraction=held, fixed_folds=fixed, n_blocks=30, seed=1)
    roles = np.array([plan.bags().roles(block) for block in range(30)])
    for block in roles:
        sets = [set(data.groups[block == role]) for role in (splits.LEFT_OUT, splits.TRAINING, splits.VALIDATION)]
        assert len(set.union(*sets)) == sum(map(len, sets))
        assert not sets[0] & set(data.groups[block != splits.LEFT_OUT])
        kept = (block == splits.TRAINING) | (block == splits.VALIDATION)
        assert len(set(zip(data.groups[kept], data.y[kept]))) == kept.sum()
        assert np.bincount(data.y[kept]).tolist() == plan.kept.tolist()
        assert np.bincount(data.y[block == splits.TRAINING]).tolist() == plan.training.tolist()
    assert plan.training.min() >= 1
    if fixed:
        left_out = roles == splits.LEFT_OUT
        np.testing.assert_array_equal(left_out[plan.period :], left_out[: max(0, 30 - plan.period)])


@given(studies())
def test_folds_and_samples_keep_groups_apart(data):
    folds = splits.deal_folds(data, 3)
    assert len(set(zip(data.groups, folds))) == data.n_groups and folds.max() == min(data.n_groups, 5) - 1
    sample = splits.sample_rows(data, 20, 3)
    assert len(set(sample)) == len(sample) <= max(20, data.n_classes) and set(data.y[sample]) == set(data.y)
    assert (np.diff(data.groups[sample]) >= 0).all()


def test_a_sample_is_in_proportion_but_spares_a_rare_class():
    y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2, 3], [6000, 3000, 40, 3]))
    counts = np.bincount(y[splits.sample_rows(Training(None, y, np.ones(4)), 400, 0)])
    assert counts[2:].tolist() == [25, 3] and 397 <= counts.sum() <= 400 and 1.7 < counts[0] / counts[1] < 2


@pytest.mark.parametrize("p", [4, 100])
def test_identical_rows_join_the_groups_that_they_are_in(p):
    X = np.random.default_rng(0).normal(size=(7, p))
    X[:, 0], X[:, 1] = 0.0, np.nan
    X[2], X[2, 0], X[5] = X[0], -0.0, X[4]
    X[5, -1] += 1e-9
    for rows in (X, sparse.csr_array(X)):
        merged = grouping.with_copies_grouped(rows, np.arange(7) % 2, np.array([0, 0, 1, 1, 2, 3, 4])).groups
        assert merged.tolist() == [0, 0, 0, 0, 1, 2, 3]


def test_a_copy_is_kept_once_for_each_label():
    X = np.random.default_rng(0).normal(size=(4, 9))[[0, 1, 0, 2, 1, 3]]
    study = grouping.without_copies(X, np.array([0, 1, 0, 1, 0, 0]), None)
    assert (study.stands_for.tolist(), study.groups.tolist()) == ([0, 1, 0, 2, 3, 4], [0, 1, 2, 1, 3])
    np.testing.assert_array_equal(study.X[study.stands_for], X)


@pytest.mark.parametrize("p", [1, 3, 10])
def test_rows_that_are_equal_by_chance_are_no_copies(p):
    X = np.random.default_rng(0).integers(2, size=(300, p)).astype(float)
    assert grouping.find_copies(X, X[:, 0].astype(int)) is None
