"""Typicality keeps to its level, and catches what is new."""

import numpy as np
import pytest

import rpe
from reference.estimators import each
from reference.samples import blobs, replicated

BOTH = each(["auto", "auto-no-rows"])


def spectra(n, seed, n_classes=2):
    rng, axis, y = np.random.default_rng(seed), np.linspace(0, 1, 60), np.arange(n) % n_classes
    peaks = np.exp(-(((axis - np.array([0.2, 0.5, 0.8])[y, None]) / 0.05) ** 2))
    return (2 + np.sin(5 * axis) + peaks) * rng.uniform(0.9, 1.1, (n, 1)) + rng.normal(0, 0.03, (n, 60)), y


@BOTH
@pytest.mark.parametrize(("n", "p"), [(100, 4), (80, 70), (50, 1100)])
def test_ordinary_rows_are_refused_at_the_chosen_rate(estimator, n, p):
    new = blobs(300, p, seed=99)[0]
    values = np.array([estimator.fit(*blobs(n, p, seed=seed)).typicality(new) for seed in range(5)])
    assert values.min() > 0 and values.max() <= 1
    assert 0.04 < (values <= 0.1).mean() < 0.15 and 0.4 < values.mean() < 0.7


@BOTH
def test_new_subjects_are_refused_at_that_rate_too(estimator):
    new, values = replicated(300, 1, seed=99)[0], []
    for seed in range(5):
        rows, y, subject = replicated(50, 4, seed=seed)
        values.append(estimator.fit(rows, y, groups=subject).typicality(new))
    assert 0.04 < (np.array(values) <= 0.1).mean() < 0.15


@BOTH
def test_what_is_new_is_caught(estimator, tmp_path):
    (X, y), (new, truth) = spectra(60, 0), spectra(30, 1, n_classes=3)
    X[0, 3] = np.nan
    estimator.fit(X, y).save(tmp_path / "model")
    model, ordinary = rpe.load(tmp_path / "model"), new[truth < 2]
    assert np.median(model.typicality(ordinary)) > 0.2
    unusual = [new[truth == 2], 0 * ordinary, 1000 * ordinary, ordinary / 2, np.exp(ordinary), 1e300 * ordinary]
    for rows in (*unusual, np.nan * ordinary):
        assert model.typicality(rows).max() < 0.05
    np.testing.assert_array_equal([model.typicality([row])[0] for row in new], estimator.typicality(new))


@BOTH
def test_a_blank_is_caught_among_centred_rows(estimator):
    assert estimator.fit(*blobs(60, 300)).typicality(np.zeros((1, 300))) < 0.05


@BOTH
@pytest.mark.filterwarnings("ignore:Class")
@pytest.mark.parametrize("X", [np.eye(2), np.ones((6, 3))])
def test_degenerate_training_sets(estimator, X):
    values = estimator.fit(X, np.arange(len(X)) % 2, groups=np.zeros(len(X))).typicality(np.vstack([X, X + 5]))
    assert ((values > 0) & (values <= 1)).all()
