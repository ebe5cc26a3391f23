"""Which views and members the self-tuning classifier tries on which data."""

import numpy as np
import pytest

import rpe
from reference import reader
from reference.samples import blobs, bursts
from rpe._auto.order import looks_ordered
from rpe._auto.plan import plan_views
from rpe._auto.stacking import fit_stack
from rpe._auto.survey import Survey
from rpe._inputs.layout import Layout
from rpe._training.data import Training

pytestmark = pytest.mark.usefixtures("small_mixture")


@pytest.fixture
def tried(monkeypatch):
    """Fits a model in which no member beats luck, so that every member that was tried keeps some weight."""
    monkeypatch.setattr("rpe._auto.stacking.LUCK", 1e9)
    return lambda X, y, **options: rpe.AutoRPEnsembleClassifier(random_state=0, **options).fit(X, y)


def has_view(estimator, word):
    return any(word in member["view"] for member in estimator.ensembles_)


def test_presence_wins_where_it_matters_whether_a_count_occurs_and_not_how_large_it_is():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    occurs = rng.random((60, 40)) < np.where((np.arange(40) < 20) == y[:, None], 0.5, 0.15)
    X = occurs * np.ceil(rng.lognormal(0, 4, occurs.shape))
    members = rpe.AutoRPEnsembleClassifier(ordered=False, random_state=0).fit(X, y).ensembles_
    assert sum(member["weight"] for member in members if member["view"] == "presence") > 0.5


def test_derivatives_are_tried_only_on_rows_that_share_a_shape(tried):
    X, y = bursts(20, 0, length=40)
    assert not has_view(tried(X, y, ordered=True), "derivative")
    assert has_view(tried(X + np.linspace(0, 5, 40), y, ordered=True), "derivative")


@pytest.mark.parametrize("n_signals", [1, 2, 3, 4])
def test_interleaved_signals_look_ordered(n_signals):
    walks = np.random.default_rng(0).standard_normal((50, 40, n_signals)).cumsum(axis=1)
    assert looks_ordered(walks.reshape(50, -1))


def test_a_constant_column_is_dropped_unless_it_spaces_ordered_columns(tried, tmp_path):
    X, y = blobs(20, 6)
    X[:, 2] = 1
    for ordered, expected in ((False, [0, 1, 3, 4, 5]), (True, [0, 1, 2, 3, 4, 5])):
        tried(X, y, ordered=ordered).save(tmp_path / "model")
        assert list(reader.load(tmp_path / "model")["rule"].get("columns", range(6))) == expected


def test_a_favoured_member_keeps_the_weight_unless_another_is_clearly_better():
    y, errors = np.arange(200) % 2, np.random.default_rng(0).normal(size=(200, 1)) * [1, -1]

    def weight_of_favourite(its_noise):
        families = [(np.eye(2)[y] + noise * errors)[None] for noise in (0.5, its_noise, 0.5)]
        weights = fit_stack(families, Training(None, y, np.ones(2)), np.arange(200), 0, favourite=1).weights
        return weights[1] / weights.sum()

    assert weight_of_favourite(0.51) > 0.85 and weight_of_favourite(0.8) < 0.1


def test_the_favourite_on_fingerprints_is_a_kernel_on_presence():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    bits = rng.random((80, 300)) < np.where(np.arange(300) < 60, 0.1 + 0.08 * y[:, None], 0.1)
    heaviest = rpe.AutoRPEnsembleClassifier(ordered=False, random_state=0).fit(bits, y).ensembles_[0]
    assert (heaviest["name"], heaviest["view"]) == ("close Gaussian kernel", "presence") and heaviest["weight"] > 0.5


def mixed_sources(n, n_channels, gain, seed):
    """Loud sources reach every channel. One faint source is `gain` times as strong in the second class."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    sources = rng.normal(size=(n, n_channels, 48)) * np.geomspace(1, 0.1, n_channels)[:, None]
    sources[y == 1, -1] *= gain
    return np.linalg.qr(np.random.default_rng(0).normal(size=(n_channels, n_channels)))[0] @ sources, y


@pytest.mark.parametrize("n_channels", [6, 16])
def test_the_covariance_finds_a_faint_source_that_is_mixed_into_every_channel(n_channels):
    model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(*mixed_sources(40, n_channels, 2, 1))
    assert model.ensembles_[0]["view"] == "channel covariance"
    assert model.score(*mixed_sources(100, n_channels, 2, 2)) > 0.9


def test_the_covariance_is_favoured_only_among_many_channels():
    def favourites(n_channels):
        survey = Survey(np.array([20, 20]), 48 * n_channels, True, False, False, layout=Layout(n_channels, 48, False))
        return [plan.name for plan in plan_views(survey) if getattr(plan.learners[0], "favourite", None)]

    assert favourites(16) == ["covariance"] and not favourites(15)


@pytest.mark.large
def test_held_out_scores_on_many_channels_of_noise_are_at_chance():
    studies = (mixed_sources(30, 16, 1, seed) for seed in range(60))
    assert np.mean([rpe.AutoRPEnsembleClassifier(random_state=0).fit(*each).oob_score_ for each in studies]) < 0.55


def test_ranks_are_tried_only_with_rows_enough_for_their_knots(tried):
    assert has_view(tried(*blobs(12, 6)), "ranks") and not has_view(tried(*blobs(11, 6)), "ranks")


def test_the_favourite_on_abundances_is_a_kernel_on_ranks():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    occurs = rng.random((80, 300)) < np.where(np.arange(300) < 60, 0.2 + 0.1 * y[:, None], 0.2)
    model = rpe.AutoRPEnsembleClassifier(ordered=False, random_state=0).fit(occurs * rng.lognormal(size=(80, 300)), y)
    assert model.ensembles_[0]["view"] == "ranks" and model.ensembles_[0]["weight"] > 0.5
