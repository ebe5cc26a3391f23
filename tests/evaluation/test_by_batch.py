"""`rpe.evaluate(..., batches=...)`."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import rpe
from reference.cohorts import cohorts
from rpe._evaluation.inputs import read_inputs
from rpe._evaluation.permutations import shuffled_codes

X, y, CODES = cohorts(3, sizes=(14, 10), n_columns=12, shift=1)
BATCHES = np.array(["Lima", "Oslo", "$Pune"])[CODES]
TWO = CODES < 2


def auto():
    return rpe.AutoRPEnsembleClassifier(random_state=0, n_jobs=1)


@pytest.fixture(scope="module")
def result():
    return rpe.evaluate(GaussianNB(), X, y, batches=BATCHES)


def test_any_classifier_leaves_out_one_batch_at_a_time(result):
    expected = cross_val_predict(GaussianNB(), X, y, groups=BATCHES, cv=LeaveOneGroupOut(), method="predict_proba")
    assert_allclose(result.probabilities, expected)
    table = pd.DataFrame(result.by_batch)
    assert list(table) == ["batch", "rows", "accuracy", "balanced_accuracy", "auc"]
    for name, rows, *measures in table.itertuples(index=False):
        truth, own = y[name == BATCHES], expected[name == BATCHES, 1]
        wanted = [((own > 0.5) == truth).mean(), balanced_accuracy_score(truth, own > 0.5), roc_auc_score(truth, own)]
        assert rows == 24 and measures == pytest.approx(wanted)
    assert [line.split()[:2] for line in str(result).splitlines()[-4:-1]] == [[name, "24"] for name in table.batch]
    assert rpe.evaluate(GaussianNB(), X, y, n_repeats=1).by_batch is None


@pytest.mark.large
def test_our_classifier_is_fitted_with_its_batches_and_adapted_without_labels():
    last = CODES == 2
    model = auto().fit(X[~last], y[~last], batches=CODES[~last]).model_
    found = rpe.evaluate(auto(), X, y, batches=CODES).probabilities
    assert_array_equal(found[last], model.adapt(X[last], class_shares="training").predict_proba(X[last]))


@pytest.mark.parametrize(
    ("routing", "groups"),
    [
        (True, np.arange(48)),
        *(pytest.param(*each, marks=pytest.mark.large) for each in [(True, None), (False, np.arange(48))]),
    ],
)
def test_so_it_is_at_the_end_of_a_pipeline(routing, groups):
    shifted, pipeline = (X + 50 * CODES[:, None])[TWO], make_pipeline(StandardScaler(), "passthrough", auto())
    with sklearn.config_context(enable_metadata_routing=routing):
        assert rpe.evaluate(pipeline, shifted, y[TWO], groups=groups, batches=CODES[TWO]).accuracy.value > 0.85


@pytest.mark.large
def test_where_it_cannot_be_adapted_a_warning_says_so():
    with pytest.warns(UserWarning, match="neither fitted with them nor adapted"):
        rpe.evaluate(CalibratedClassifierCV(auto(), cv=2), X[TWO], y[TWO], batches=CODES[TWO])


@pytest.mark.large
def test_windows_are_left_out_by_batch_but_not_adapted():
    with pytest.warns(UserWarning, match="a table rather than windows"):
        assert rpe.evaluate(auto(), X[TWO, None], y[TWO], batches=CODES[TWO]).by_batch["rows"].tolist() == [24, 24]


def test_samples_that_every_instrument_measured_are_never_trained_on_when_tested():
    rng, sample = np.random.default_rng(0), np.arange(120) % 60
    rows = rng.normal(size=(60, 20))[sample] + rng.normal(0, 0.01, (120, 20))
    nearest = KNeighborsClassifier(1)
    found = rpe.evaluate(nearest, rows, sample % 2, groups=sample, batches=np.arange(120) // 60)
    assert found.accuracy.value < 0.7 and found.by_batch["rows"].tolist() == [60, 60]


def test_a_batch_is_judged_on_the_classes_that_it_has():
    rows, labels, batches = cohorts(4, sizes=(10, 10, 10), n_columns=12, signal=1, shift=0)
    kept = labels >= np.array([0, 0, 1, 2])[batches]
    rows, labels, batches = rows[kept], labels[kept], batches[kept]
    found = rpe.evaluate(GaussianNB(), rows, labels, batches=batches)
    right = found.probabilities.argmax(axis=1) == labels
    assert_allclose(found.by_batch["balanced_accuracy"], np.bincount(batches, right) / np.bincount(batches))
    assert np.isnan(found.by_batch["auc"]).tolist() == [False, False, False, True]
    rpe.plot.by_batch(found, measure="auc", ax=Figure().subplots())


def test_permutations_keep_each_batchs_classes():
    labels = (np.arange(72) % 24 < 4 + 8 * CODES).astype(int)
    shuffled = shuffled_codes(read_inputs(GaussianNB(), X, labels, None, BATCHES), np.random.default_rng(0))
    assert (shuffled != labels).any() and np.bincount(CODES, shuffled).tolist() == [4, 12, 20]
    assert rpe.evaluate(GaussianNB(), X, y, batches=BATCHES, n_permutations=9, random_state=0).p_value == 0.1


def test_the_plot_shows_what_is_printed(result):
    ax = rpe.plot.by_batch(result, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    points, _, (bars,) = ax.containers[0]
    assert_allclose(points.get_xdata().astype(float), result.by_batch["balanced_accuracy"])
    for ((low, _), (high, _)), line in zip(bars.get_segments(), str(result).splitlines()[-4:-1], strict=True):
        assert f"({low:.3f} to {high:.3f})" in line
    assert ax.get_yticklabels()[0].get_text() == "$Pune (24 rows)"
    with pytest.raises(ValueError, match="Pass batches"):
        rpe.plot.by_batch(rpe.evaluate(GaussianNB(), X, y, n_repeats=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"batches": BATCHES, "cv": 3}, "no use for cv"),
        ({"batches": ["Lima"] * 72}, "only one batch"),
        ({"batches": BATCHES[1:]}, "batches has 71"),
        ({"batches": y}, "Classes must span batches"),
        ({"batches": ["stray", *BATCHES[1:]]}, "Batch 'stray' has fewer than the 3 rows"),
    ],
)
def test_batches_that_cannot_be_left_out_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        rpe.evaluate(auto(), X, y, **arguments)


def test_an_index_in_another_order_is_refused():
    with pytest.raises(ValueError, match="index of batches"):
        rpe.evaluate(GaussianNB(), pd.DataFrame(X), y, batches=pd.Series(BATCHES, index=np.arange(72)[::-1]))


def test_a_batch_that_is_not_mixed_as_assumed_is_named():
    rows = (CODES != 1) | (y == 1)
    with pytest.warns(UserWarning, match="far from true of 'Oslo'. "):
        rpe.evaluate(auto(), X[rows], y[rows], batches=BATCHES[rows])


def test_the_result_says_who_was_adapted_and_passes_on_what_adapting_found(result):
    failed = np.where(np.arange(len(y))[:, None] == 26, 1000 * X, X)
    with pytest.warns(UserWarning, match="batch 'Oslo': Reference rows that are far from the others were left out: 2"):
        ours = rpe.evaluate(auto(), failed, y, batches=BATCHES)
    assert str(ours).endswith("mixed as in training.") and str(result).endswith(
        "GaussianNB was not adapted to the batches."
    )
    assert "Only the second was adapted" in str(rpe.compare(result, ours))
    assert "Only the" not in str(rpe.compare(ours, ours))


@pytest.mark.filterwarnings("ignore:Many rows have a near twin")
def test_the_same_people_in_two_studies_are_not_recognised():
    rng, labels, batches = np.random.default_rng(0), np.arange(80) % 2, np.arange(80) // 40
    rows = rng.normal(size=(80, 300))
    rows[40:66] = rows[:26]
    rows += 0.1 * rng.normal(size=rows.shape) + rng.normal(size=(2, 300))[batches]
    assert rpe.evaluate(LogisticRegression(), rows, labels, batches=batches).auc.value < 0.7


def test_a_features_direction_is_the_one_within_batches():
    sites = np.arange(120) // 40
    labels = (np.arange(120) % 40 < np.array([12, 20, 28])[sites]).astype(int)
    rows = np.random.default_rng(0).normal(size=(120, 3)) + np.outer(1.5 * labels - 15 * sites, [1, 0, 0])
    features = rpe.evaluate(DecisionTreeClassifier(random_state=0), rows, labels, batches=sites).features
    assert features["direction"][features["feature"] == 0].tolist() == [1]
