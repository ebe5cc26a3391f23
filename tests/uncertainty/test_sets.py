"""Prediction sets cover every class."""

from pathlib import Path

import numpy as np
import pytest

import rpe
from reference.audit import DESIGNS, studies
from reference.estimators import fresh
from reference.samples import blobs, replicated

SAVED = Path(__file__).parents[1] / "saving" / "saved"
X, Y = blobs(72, 6, 3, gap=2)
NEW = blobs(60, 6, 3, seed=1, gap=2)[0]


@pytest.fixture(scope="module")
def fitted():
    return fresh("auto").fit(X, np.array(["c", "a", "b"])[Y])


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.96])
def test_a_class_is_in_the_set_if_the_row_ranks_high_enough_among_its_held_out_rows(fitted, coverage):
    held_out, labels, probabilities = fitted.oob_decision_function_, (Y + 2) % 3, fitted.predict_proba(NEW)
    ranks = np.transpose([1 + np.sum(held_out[labels == k, k] <= probabilities[:, [k]], axis=1) for k in range(3)])
    sets = fitted.predict_set(NEW, coverage=coverage)
    assert sets.dtype == bool
    np.testing.assert_array_equal(sets, ranks > round(25 * (1 - coverage), 6))


def test_a_loaded_model_gives_the_same_sets_row_by_row(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    model = rpe.load(tmp_path / "model")
    np.testing.assert_array_equal([model.predict_set([row])[0] for row in NEW], fitted.predict_set(NEW, coverage=0.9))


@pytest.mark.parametrize("coverage", [0, 1, 90, -0.1, np.nan, "0.9", None, True, [0.9]])
def test_a_bad_coverage_is_refused(fitted, coverage):
    with pytest.raises(ValueError, match="coverage must be a number above 0 and below 1"):
        fitted.predict_set(NEW, coverage=coverage)


@pytest.mark.usefixtures("small_mixture")
def test_a_class_of_too_few_groups_is_in_every_set_with_a_warning():
    rows, y, subject = replicated(40, 3, gap=3)
    kept = (y == 0) | (subject < 16)  # eight subjects, and 24 rows, of class 1
    estimator = fresh("auto").fit(rows[kept], np.array(["well", "ill"])[y[kept]], groups=subject[kept])
    with pytest.warns(UserWarning, match="Class 'ill' is in every set.* 0.9 takes 9 .* 9 groups") as heard:
        sets = estimator.predict_set(rows)
    assert sets[:, 0].all() and not sets[:, 1].all()
    assert [each.filename for each in heard] == [__file__]
    assert not estimator.predict_set(rows, coverage=0.8)[:, 0].all()


def test_other_models_say_why_they_have_no_sets():
    for model, message in [
        (fresh("lda").fit(X, Y).model_, "Only AutoRPEnsembleClassifier's model has predict_set"),
        (rpe.load(SAVED / "v1" / "mixture.rpe"), "0.1.0.*predict_set.*Fit it again"),
        (rpe.load(SAVED / "v2" / "mixture.rpe"), "^This model was saved without what predict_set needs. Fit it again"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict_set(np.zeros((1, model.n_features_in_)))


def coverages(design, setting, class_weight, signal, count):
    """Of each class, on new subjects, when 0.8 is asked for."""
    found = []
    for fit, _, _, (new, truth) in studies(design, setting, class_weight, count, signal):
        covered = fit.predict_set(new, coverage=0.8)[np.arange(len(truth)), truth]
        found.append(np.bincount(truth, covered) / np.bincount(truth))
    return np.mean(found, axis=0)


@pytest.mark.usefixtures("small_mixture")
def test_a_rare_class_is_covered():
    assert coverages("rare, narrow", "auto", None, signal=1, count=6).min() > 0.72


@pytest.mark.large
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("setting", "class_weight"), [("auto", None), ("auto", "balanced")])
@pytest.mark.parametrize("signal", [0, 1.5])
def test_every_class_is_covered_in_every_design(design, setting, class_weight, signal):
    assert coverages(design, setting, class_weight, signal, count=12).min() > 0.7
