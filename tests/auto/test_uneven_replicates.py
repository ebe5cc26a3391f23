"""Where one class has more replicates, no step may give the class away by fitting its rows better."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import rpe
from rpe._auto.members.learner import Sample
from rpe._auto.survey import fixed, take_survey
from rpe._auto.views.standardised import Standardised
from rpe._preprocess.batches.fit import correct_batches
from rpe._preprocess.batches.fit_population import fit_population
from rpe._preprocess.fit import StageSettings, through_stage
from rpe._scoring.scaling import Scaling
from rpe._training.data import Training
from rpe._training.replicate_weights import correlation_within_groups, replicate_weights
from rpe._training.splits import evenly_replicated

N_BATCHES = 6


def noise(n_subjects=36, p=500, replicates=5, within=0.2, seed=0):
    """Each batch has subjects of both classes. Those of class 1 have the replicates."""
    rng, labels = np.random.default_rng(seed), np.arange(n_subjects) // N_BATCHES % 2
    subject = np.repeat(np.arange(n_subjects), np.where(labels, replicates, 1))
    X = rng.normal(size=(n_subjects, p))[subject] + within * rng.normal(size=(len(subject), p))
    return Training(X, labels[subject], np.ones(2), subject)


def spread_ratio(X, y):
    """Class 1's mean squared distance from the centre, over class 0's."""
    return np.square(X[y == 1]).mean() / np.square(X[y == 0]).mean()


def test_groups_are_thinned_to_the_usual_size_in_the_class_with_fewest_replicates():
    sizes, labels = np.array([1, 2, 2, 9, 6, 6, 1]), np.array([0, 0, 0, 0, 1, 1, 1])
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(7), sizes))
    rows = evenly_replicated(Training(None, labels[groups], np.ones(2), groups))
    assert np.bincount(groups[rows]).tolist() == [1, 2, 2, 2, 2, 2, 1]
    assert evenly_replicated(Training(None, labels, np.ones(2))).tolist() == list(range(7))


@pytest.mark.parametrize("within", [0.2, 1, 10], ids=["close replicates", "loose", "all but independent"])
def test_correcting_batches_leaves_both_classes_equally_far_from_the_centre(within):
    data = noise(within=within)
    corrected = correct_batches(
        replace(data, X=data.X + 5 * (batches := data.groups % N_BATCHES)[:, None], batches=batches)
    ).X
    centre = corrected[evenly_replicated(data)].mean(axis=0)
    assert spread_ratio(corrected - centre, data.y) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("within", [0.2, 1, 10])
def test_the_correlation_within_groups_is_that_of_the_simulation(within):
    data = noise(within=within)
    found = correlation_within_groups(data.X, np.arange(len(data.y)), data.groups)
    assert found == pytest.approx(1 / (1 + within**2), abs=0.05)


def test_copies_weigh_one_row_between_them_and_independent_rows_one_each():
    groups = np.array([7, 2, 7, 7])
    np.testing.assert_allclose(replicate_weights(groups, 1.0), [2 / 3, 2, 2 / 3, 2 / 3])
    assert replicate_weights(groups, 0.0) is None


def test_a_weighted_scaling_is_that_of_repeated_rows():
    X, repeats = noise(p=4).X * [1, 1e3, 1e-3, 0] + 0.1, np.resize([1, 3, 2], 108)
    for standardise in (False, True):
        expected = Scaling.of(np.repeat(X, repeats, axis=0), standardise)
        np.testing.assert_allclose(Scaling.of(X, standardise, repeats / 2), expected, rtol=1e-12)


@pytest.fixture
def one_kernel(monkeypatch):
    monkeypatch.setattr("rpe._auto.mixture.plan_views", lambda s: [fixed(Standardised(), s.kernels("Gaussian"))])


@pytest.mark.parametrize("n_subjects", [24, 60], ids=["exact", "on landmarks"])
@pytest.mark.usefixtures("low_row_limits", "one_kernel")
def test_a_loaded_model_scales_as_its_fit_did_and_favours_neither_class(n_subjects, monkeypatch, tmp_path):
    data, scalings, scaling = noise(n_subjects, p=1000), [], Sample.scaling
    data.X[data.y == 1, :5] += 3
    monkeypatch.setattr(Sample, "scaling", lambda sample: scalings.append(scaling(sample)) or scalings[-1])
    classifier = rpe.AutoRPEnsembleClassifier(keep_rows=True, random_state=0)
    classifier.fit(data.X, data.y, groups=data.groups).save(tmp_path / "model")
    rows = rpe.load(tmp_path / "model")._contents.scorer.rows
    np.testing.assert_allclose(Scaling.of(rows.read(), True, rows.weights), scalings[-1], rtol=1e-9)
    assert spread_ratio(scalings[-1].apply(rows.read())[:, 5:], rows.labels) == pytest.approx(1, abs=0.03)


def test_replicates_do_not_make_columns_look_ordered():
    assert sum(take_survey(noise(replicates=3, seed=seed), None, 0)[1].maybe_ordered for seed in range(24)) <= 2


def test_gaps_are_not_filled_from_a_subjects_own_replicates():
    data = noise(n_subjects=24, p=1000)
    gaps = np.random.default_rng(1).random(data.X.shape) < 0.3
    holes = Training(np.where(gaps, np.nan, data.X), data.y, data.class_weights, data.groups)
    assert spread_ratio(through_stage(holes, StageSettings("fill"), 1).data.X, data.y) == pytest.approx(1, abs=0.08)


def test_replicates_do_not_make_columns_look_correlated():
    studies = [noise(n_subjects=120, p=300, replicates=2, seed=seed) for seed in range(4)]
    views = [take_survey(data, False, 0)[1].correlated for data in studies]
    assert sum(len(view.columns) for view in views if view) <= 4


@pytest.mark.parametrize(("within", "share"), [(0.01, 1 / 2), (100, 5 / 6)], ids=["copies", "independent"])
def test_the_rows_are_summarised_about_the_mean_that_they_were_centred_on(within, share):
    data = noise(within=within)
    summary = fit_population(data, np.full((len(data.y), 2), 0.5), None).summary
    np.testing.assert_allclose(summary.row_shares, [1 - share, share], atol=0.02)
    class_means = [data.X[data.y == k].mean(axis=0) for k in (0, 1)]
    assert np.isclose(summary.mean, summary.row_shares @ class_means).mean() > 0.98  # the others were winsorised


def test_a_new_batch_is_taken_to_have_the_classes_shares_of_the_subjects(tmp_path):
    data, new = noise(p=20, within=10), noise(p=20, within=10, replicates=1, seed=1)
    for each in (data, new):
        each.X[each.y == 1, :5] += 15
    rpe.AutoRPEnsembleClassifier(random_state=0).fit(data.X, data.y, groups=data.groups).save(tmp_path / "model")
    model = rpe.load(tmp_path / "model")
    np.testing.assert_allclose(
        model.adapt(new.X, class_shares="training").predict_proba(new.X), model.adapt(new.X, new.y).predict_proba(new.X)
    )


@pytest.mark.large
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(("gaps", "in_batches"), [(0.3, False), (0, True), (0.3, True)])
def test_noise_is_at_chance(gaps, in_batches, class_weight):
    areas = []
    for seed in range(12):
        data = noise(seed=seed)
        X = np.where(np.random.default_rng(seed + 100).random(data.X.shape) < gaps, np.nan, data.X)
        classifier = rpe.AutoRPEnsembleClassifier(class_weight=class_weight, random_state=seed)
        classifier.fit(X, data.y, groups=data.groups, batches=data.groups % N_BATCHES if in_batches else None)
        areas.append(roc_auc_score(data.y, classifier.oob_decision_function_[:, 1]))
    assert np.mean(areas) < 0.62
