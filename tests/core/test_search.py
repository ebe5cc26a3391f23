"""The search against explicit refits of slow classifiers."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference import blocks as twin
from reference.samples import blobs
from rpe._ensemble.screening import Screening

ESTIMATES = [(base, estimate) for base in ("lda", "qda", "knn") for estimate in ("resubstitution", "loo", "split")]
ESTIMATES.remove(("knn", "resubstitution"))


def assert_first_best_wins(blocks):
    winners = twin.search(blocks)
    for block in range(blocks.settings.n_blocks):
        table = twin.errors(blocks, block)
        candidate, k = np.unravel_index(table.argmin(), table.shape)
        assert winners.errors[block] == pytest.approx(table.min(), abs=1e-4)
        assert winners.candidates[block] == candidate
        assert blocks.settings.base.name != "knn" or winners.ks[block] == blocks.ks[k]


@pytest.mark.parametrize("use_float64", [False, True])
@pytest.mark.parametrize(("projection", "weights"), [("haar", [1, 1]), ("gaussian", [1, 0.5, 0.25]), ("axis", [1] * 4)])
@pytest.mark.parametrize(("base", "estimate"), ESTIMATES)
def test_winner(base, estimate, projection, weights, use_float64):
    X, y = blobs(53, 9, len(weights))
    blocks = twin.plan(
        X, y, weights, base=base, error_estimate=estimate, projection=projection, ks=(1, 2, 5), n_blocks=2
    )
    assert_first_best_wins(replace(blocks, use_float64=use_float64))


@given(
    st.sampled_from(["lda", "qda"]), st.integers(1, 9), st.sampled_from([1, 2, 15, 16, 17, 50, 67]), st.integers(13, 70)
)
def test_any_shape(base, d, n_candidates, n):
    X, y = blobs(n, 11, seed=n)
    assert_first_best_wins(
        twin.plan(
            X, y, base=base, d=d, n_candidates=n_candidates, n_blocks=1, error_estimate="resubstitution", subsample=1
        )
    )


@pytest.mark.parametrize("k", [1, 15, 16, 31, 32, 70])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_every_list_length(k, n_classes):
    assert_first_best_wins(twin.plan(*blobs(101, 6, n_classes), base="knn", ks=(k,), n_blocks=1, n_candidates=2))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("projection", ["axis", "haar"])
def test_equidistant_neighbors_share_their_places(projection, n_classes):
    X, y = blobs(70, 4, n_classes)
    assert_first_best_wins(
        twin.plan((X > 0) * 1.0, y, base="knn", projection=projection, ks=(1, 4, 9), d=2, n_candidates=3)
    )


def awkward(kind):
    X, y = blobs(150, 20)
    rng = np.random.default_rng(1)
    if kind == "collinear":
        return rng.standard_normal((150, 1)) * 1e3 + X, y
    if kind == "nearly collinear":
        return rng.standard_normal((150, 1)) * 30 + X, y
    if kind == "cauchy":
        return X + rng.standard_cauchy(X.shape) / 3, y
    if kind == "spikes":
        return X * np.where(rng.random(X.shape) < 0.01, 200, 1), y
    if kind == "far pairs of classes":  # too fine for 16 bits, but not for 32
        X, y = blobs(150, 140, 6)
        return X + 1500 * (y // 2)[:, None], y
    return X + 1e7 * (np.arange(150) < 70)[:, None], y


@pytest.mark.parametrize(
    "kind", ["collinear", "nearly collinear", "cauchy", "spikes", "far pairs of classes", "far clusters"]
)
@pytest.mark.parametrize("base", ["lda", "qda", "knn"])
def test_fewer_bits_rank_as_float64_does(base, kind):
    blocks = twin.plan(*awkward(kind), base=base, d=5, n_blocks=100, n_candidates=20)
    default, exact = twin.search(blocks), twin.search(replace(blocks, use_float64=True))
    assert (default.candidates == exact.candidates).mean() >= 0.97
    assert np.abs(default.errors - exact.errors).max() <= 1


@pytest.mark.parametrize("p", [600, 601])
def test_sums_in_16_bits_carry_over_from_one_stretch_of_columns_to_the_next(p):
    X, y = blobs(620, p)
    X = np.tanh(X)  # no value stands out, so a row's length is what could overflow a sum
    assert_first_best_wins(twin.plan(X, y, base="qda", error_estimate="resubstitution", n_blocks=1, n_candidates=18))


def test_a_search_may_draw_more_columns_than_it_can_keep():
    """Of 30,000 rows it keeps 34 columns."""
    options = {"screening": Screening(offset=1, power=0), "error_estimate": "resubstitution", "n_blocks": 1}
    assert_first_best_wins(twin.plan(*blobs(30_000, 40), base="lda", projection="axis", n_candidates=20, **options))
