import numpy as np
import pytest
from scipy import stats

import rpe
from reference import streams
from rpe._core.ensemble import sampling
from rpe._parallel import new_flags


def draw(kind, p, d, seed, block, candidate):
    out = np.empty((1, d, p, 16))
    keys = np.array([block], np.int64), np.array([candidate], np.int64)
    sampling.draw_matrices(sampling.Sampler(kind, p, d, seed), *keys, out, 1, new_flags())
    return out[0, :, :, 0]


def test_the_twin_is_threefry():
    # Random123's known answer for threefry4x32 with 13 rounds.
    assert streams.threefry([0] * 4, [0] * 4) == [0x531C7E4F, 0x39491EE5, 0x2C855A92, 0x3D6ABF9A]


@pytest.mark.parametrize("p", [3, 32, 71])
def test_projections_match_the_twin(p):
    seed = 2**61 + 12345
    normals = np.array([streams.normals(seed, 7, 9, stream, p) for stream in range(3)])
    np.testing.assert_allclose(draw("gaussian", p, 3, seed, 7, 9) * np.sqrt(p), normals, atol=2e-5)
    Q, R = np.linalg.qr(normals.T)
    np.testing.assert_allclose(draw("haar", p, 3, seed, 7, 9), (Q * np.sign(np.diag(R))).T, atol=1e-4)


def test_gaussian_entries_are_independent_normals():
    values = rpe.sample_projections(100, 4, 1000, kind="gaussian", random_state=0) * 10
    assert stats.kstest(values.ravel(), "norm").pvalue > 0.001
    assert np.abs(values).max() > 4
    for axis in range(3):
        for power in (1, 2):
            assert abs(np.corrcoef(values.ravel() ** power, np.roll(values, 1, axis).ravel() ** power)[0, 1]) < 0.006


@pytest.mark.parametrize(("p", "d"), [(1, 1), (5, 5), (40, 39), (300, 4)])
def test_haar_rows_are_orthonormal(p, d):
    A = rpe.sample_projections(p, d, 50, random_state=1)
    np.testing.assert_allclose(A @ A.transpose(0, 2, 1), np.broadcast_to(np.eye(d), (50, d, d)), atol=1e-12)


def test_haar_distribution():
    p, d = 7, 3
    A, x = rpe.sample_projections(p, d, 20_000, random_state=2), np.arange(p) / np.sqrt((np.arange(p) ** 2).sum())
    assert stats.kstest(((A @ x) ** 2).sum(axis=1), stats.beta(d / 2, (p - d) / 2).cdf).pvalue > 0.001
    for entry in (A[:, 0, 0], A[:, 2, 6], A[:, 1] @ x):
        assert stats.kstest((entry + 1) / 2, stats.beta((p - 1) / 2, (p - 1) / 2).cdf).pvalue > 0.001
    peer = stats.ortho_group.rvs(p, 5000, random_state=3)[:, :d]
    assert stats.ks_2samp(np.linalg.det(A[:, :, :d]), np.linalg.det(peer[:, :, :d])).pvalue > 0.001


def test_axes_are_distinct_and_uniform():
    A = rpe.sample_projections(6, 3, 6000, kind="axis", random_state=4)
    assert (A.sum(axis=2) == 1).all()
    subsets, counts = np.unique(A.sum(axis=1), axis=0, return_counts=True)
    assert len(subsets) == 20 and subsets.max() == 1
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize(
    ("arguments", "name"), [((3, 4, 1), "n_components"), ((0, 1, 1), "n_features"), ((3, 1, -1), "size")]
)
def test_impossible_requests(arguments, name):
    with pytest.raises(ValueError, match=name):
        rpe.sample_projections(*arguments)
