"""Typicality keeps to its level, and catches what is broken or new."""

import numpy as np
import pytest
from scipy import sparse

import rpe
from reference.estimators import each
from reference.samples import blobs, replicated
from rpe._serving.contents import contents_of
from rpe._sklearn import arguments
from rpe._training.data import Training
from rpe._uncertainty.typicality.fit import fit_typicality
from rpe._uncertainty.typicality.profile import GAPS

pytestmark = pytest.mark.usefixtures("small_mixture")

BOTH = each(["auto", "auto-rows"])


def typicality_of(X, y, groups=None, seed=0):
    """Without the classifier, which plays no part in it."""
    typicality = fit_typicality(Training(X, y, np.ones(y.max() + 1), groups), seed)
    return lambda rows: typicality.p_values(rows, 1)


def spectra(n, seed, n_classes=2):
    rng, axis, y = np.random.default_rng(seed), np.linspace(0, 1, 60), np.arange(n) % n_classes
    peaks = np.exp(-(((axis - np.array([0.2, 0.5, 0.8])[y, None]) / 0.05) ** 2))
    return (2 + np.sin(5 * axis) + peaks) * rng.uniform(0.9, 1.1, (n, 1)) + rng.normal(0, 0.03, (n, 60)), y


def abundances(n, seed, p=3000):
    """Mostly zeros, with a few dominant columns. Each row sums to 1."""
    columns, rng = np.random.default_rng(0), np.random.default_rng(seed)
    X = rng.lognormal(columns.normal(0, 2, p), 2, (n, p)) * (rng.random((n, p)) < columns.beta(0.4, 2, p))
    return X / X.sum(axis=1, keepdims=True), np.arange(n) % 2


def with_gaps(X, fraction, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < fraction, np.nan, X)


@pytest.mark.parametrize(("n", "p", "gaps"), [(100, 4, 0), (80, 70, 0), (50, 1100, 0), (40, 100, 0.7)])
def test_ordinary_rows_are_refused_at_no_more_than_the_chosen_rate(n, p, gaps):
    new, values = with_gaps(blobs(200, p, seed=99)[0], gaps, seed=99), []
    for seed in range(32 if gaps else 8):  # with gaps, the mean of eight fits varies by 0.03
        X, y = blobs(n, p, seed=seed)
        values.append(typicality_of(with_gaps(X, gaps, seed), y, seed=seed)(new))
    assert np.min(values) > 0 and np.max(values) <= 1
    assert 0.02 < np.mean(np.array(values) <= 0.1) < 0.13 and 0.45 < np.mean(values) < 0.68


@pytest.mark.parametrize(("in_training", "in_new_rows"), [(0.2, 0), (0, 0.2), (0.02, 0.02)])
def test_rows_of_uneven_size_keep_the_level_with_more_gaps_or_fewer(in_training, in_new_rows):
    rng, refused = np.random.default_rng(0), []
    for _ in range(4):
        X = rng.normal(size=(160, 3)) @ rng.normal(size=(3, 80)) + rng.normal(size=(160, 80))
        typicality = typicality_of(with_gaps(X[:60], in_training), np.arange(60) % 2)
        refused.append(typicality(with_gaps(X[60:], in_new_rows, seed=1)) < 0.05)
        assert np.median(typicality(2 * rng.normal(size=(20, 80)))) < 0.05
    assert np.mean(refused) < 0.1


def test_new_subjects_are_refused_at_that_rate_too():
    new = replicated(300, 1, seed=99)[0]
    values = np.array([typicality_of(*replicated(50, 4, seed=seed))(new) for seed in range(8)])
    assert 0.03 < np.mean(values <= 0.1) < 0.13


def test_a_large_group_counts_once():
    """One noisy subject has most of the rows. It must not set what is usual."""
    X, y = blobs(160, 30)
    X[40:] *= 5
    typicality, new = typicality_of(X, y, np.minimum(np.arange(160), 40)), blobs(40, 30, seed=1)[0]
    assert np.median(typicality(8 * new)) < 0.05 and np.mean(typicality(new) < 0.05) < 0.15


def test_a_large_study_keeps_the_level_and_knows_its_rare_class():
    rng, y = np.random.default_rng(0), (np.arange(40_000) < 40).astype(int)
    rare = 1.5 * rng.choice([-1, 1], 100) * (np.arange(100) < 20)
    typicality = typicality_of(rng.normal(size=(40_000, 100)) + np.outer(y, rare), y)
    assert np.mean(typicality(rng.normal(size=(200, 100)) + rare) < 0.05) < 0.3
    assert 0.03 < np.mean(typicality(rng.normal(size=(2000, 100))) < 0.05) < 0.08


@BOTH
def test_what_is_broken_or_new_is_caught(estimator, tmp_path):
    (X, y), (new, truth) = spectra(60, 0), spectra(30, 1, n_classes=3)
    X[0, 3] = np.nan
    estimator.fit(X, y).save(tmp_path / "model")
    model, sound = rpe.load(tmp_path / "model"), new[truth < 2]
    assert np.median(model.typicality(sound)) > 0.2
    faults = {
        "unknown class": new[truth == 2],
        "zeros": 0 * sound,
        "empty": np.nan * sound,
        "larger units": 1000 * sound,
        "smaller units": sound / 2,
        "near overflow": 1e300 * sound,
        "no logarithm": np.exp(sound),
        "stuck": np.repeat(sound[:, :1], 60, axis=1),
        "clipped": np.minimum(sound, np.quantile(sound, 0.9, axis=1, keepdims=True)),
        "offset": sound + 1,
        "spike": sound + 2 * (np.arange(60) == 40),
    }
    assert [name for name, rows in faults.items() if model.typicality(rows).max() >= 0.05] == []
    np.testing.assert_array_equal([model.typicality([row])[0] for row in new], estimator.typicality(new))


def test_a_blank_is_caught_among_centred_rows():
    assert typicality_of(*blobs(60, 300))(np.zeros((1, 300))) < 0.05


def test_abundances_in_other_units_are_caught_and_those_with_gaps_are_not():
    typicality, new = typicality_of(*abundances(60, 1)), abundances(100, 2)[0]
    for factor in (0, 0.1, 10, np.nan):
        assert typicality(factor * new).max() < 0.05
    assert np.mean(typicality(with_gaps(new, 0.2)) < 0.05) < 0.15
    np.testing.assert_array_equal(typicality(sparse.csr_array(new)), typicality(new))


def test_a_training_sample_passes_when_it_is_measured_again():
    X, y = blobs(100, 200)
    typicality = typicality_of(X, y)
    for noise in (0, 0.1):
        assert np.mean(typicality(X + noise * np.random.default_rng(1).normal(size=X.shape)) < 0.05) < 0.05


@pytest.mark.parametrize("constant", [0, 2])
def test_a_peak_in_constant_columns_is_caught_although_the_model_fills_gaps(constant):
    X, y = blobs(70, 40)
    X[:, 30:35] = constant
    estimator = rpe.AutoRPEnsembleClassifier(missing="fill", random_state=0).fit(X[:50], y[:50])
    assert np.median(estimator.typicality(X[50:])) > 0.2
    X[50:, 32] += 3
    assert estimator.typicality(X[50:]).max() < 0.05


def test_a_column_that_was_empty_in_training_is_ignored():
    X, y = blobs(70, 10)
    X[:50, 0], X[50:, 0] = np.nan, 1e9
    assert np.median(typicality_of(X[:50], y[:50])(X[50:])) > 0.2


def test_the_fit_sees_the_gaps_and_not_what_filled_them():
    X, y = blobs(140, 60)
    X = with_gaps(X, 0.6)
    estimator = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[:40], y[:40])
    np.testing.assert_array_equal(
        estimator.typicality(X[40:]), typicality_of(X[:40], y[:40], seed=arguments.seed(0))(X[40:])
    )


def test_four_groups_can_refuse_a_wild_row_and_refuse_few_others():
    new, refused = replicated(100, 1, seed=99)[0], []
    for seed in range(5):
        typicality = typicality_of(*replicated(4, 10, seed=seed, noise=1))
        assert max(typicality(factor * new).max() for factor in (0, 1e-3, 1e3)) < 0.05
        refused.append(typicality(new) < 0.05)
    assert np.mean(refused) < 0.1


def recordings(n, seed):
    """Three channels in different units, of unequal lengths, that swing slowly in one class and fast in the other."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    waves = np.sin(np.arange(30) * (0.3 + 0.3 * y[:, None, None]) + rng.uniform(0, 7, (n, 3, 1)))
    X = (waves + rng.normal(0, 0.1, (n, 3, 30))) * [[1], [5], [200]] + [[9.8], [0], [0]]
    return np.where(np.arange(30) < rng.integers(22, 31, (n, 1, 1)), X, np.nan), y


@BOTH
def test_broken_channels_are_caught_and_scattered_gaps_are_not(estimator):
    (X, y), new = recordings(60, 0), recordings(40, 1)[0]
    estimator.set_params(missing="fill").fit(X, y)
    for sound in (new, with_gaps(new, 0.15)):
        assert np.mean(estimator.typicality(sound) < 0.05) < 0.15
    second = np.arange(3)[:, None] == 1
    faults = {
        "zeros": 0 * new,
        "empty": np.nan * new,
        "other units": new / 9.8,
        "dead channel": new * ~second,
        "missing channel": np.where(second, np.nan, new),
        "stuck channel": np.where(second, 0 * new + new[:, :, :1], new),
        "clipped channel": np.where(second, new.clip(-3, 3), new),
        "swapped channels": new[:, [1, 0, 2]],
    }
    assert [name for name, rows in faults.items() if estimator.typicality(rows).max() >= 0.05] == []


def test_the_fit_sees_the_gaps_of_windows_although_they_are_bridged():
    X, y = recordings(30, 0)
    X[:, :, 3:20:2] = np.nan
    rows = np.append(0, np.arange(30))  # a repeated window is dropped
    model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[rows], y[rows]).model_
    assert contents_of(model).typicality.norms.usual[GAPS] == pytest.approx(-np.log(1 - 9 / 26), abs=0.1)


@BOTH
@pytest.mark.filterwarnings("ignore:Class")
@pytest.mark.parametrize("X", [np.eye(2), np.ones((6, 3))])
def test_degenerate_training_sets(estimator, X):
    values = estimator.fit(X, np.arange(len(X)) % 2, groups=np.zeros(len(X))).typicality(np.vstack([X, X + 5]))
    assert ((values > 0) & (values <= 1)).all()


@pytest.mark.parametrize("gaps", [np.arange(120) % 2 == 1, np.arange(120) % 3 == 1, np.arange(120) % 6 < 3])
def test_regular_gaps_do_not_make_a_row_atypical(gaps):
    X, new = np.random.default_rng(0).normal(size=(2, 60, 120))
    model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X, np.arange(60) % 2)
    assert np.mean(model.typicality(np.where(gaps, np.nan, new)) < 0.05) < 0.15
