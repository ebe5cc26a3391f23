"""How far gaps draw a row's probabilities toward the class priors."""

import numpy as np
import pytest

import rpe
from reference.samples import planted

X, Y = planted(60, 8, gap=2)
NEW = planted(20, 8, seed=1, gap=2)[0]


def fit(rows, **options):
    return rpe.RPEnsembleClassifier("lda", n_estimators=20, n_candidates=4, random_state=0, **options).fit(rows, Y)


def fraction_kept(estimator, rows):
    """Each row's log odds as a fraction of what its votes alone give. The priors are even, so their log odds are 0."""
    ensemble = estimator.model_.__getstate__()["rule"]
    from_votes = ensemble["sharpness"] * estimator.vote_shares(rows) @ (ensemble["alpha"] * [-1, 1])
    return estimator.decision_function(rows) / from_votes


@pytest.fixture(scope="module")
def gappy():
    """Each training row lacks one of the three columns that matter."""
    return fit(np.where(np.arange(8) == np.arange(60)[:, None] % 3, np.nan, X), voting="soft")


def test_the_gaps_that_were_usual_in_training_cost_no_confidence(gappy):
    """The probabilities were calibrated on rows with such gaps, so to lower them again would count the gaps twice."""
    kept = np.array([fraction_kept(gappy, np.where(np.arange(8) == j, np.nan, NEW)) for j in range(3)])
    assert kept.max() == pytest.approx(1) and kept.mean() > 0.93
    assert fraction_kept(gappy, np.where(np.arange(8) < 3, np.nan, NEW)).max() < 0.7


def test_fewer_gaps_than_usual_add_no_confidence(gappy):
    np.testing.assert_allclose(fraction_kept(gappy, NEW), 1)


def test_filling_leaves_the_value_of_a_constant_column_alone():
    rows, new = (np.column_stack([each, np.full(len(each), 7.0)]) for each in (X, NEW))
    filling, refusing = (
        rpe.AutoRPEnsembleClassifier(ordered=True, missing=missing, random_state=0).fit(rows, Y)
        for missing in ("fill", "refuse")
    )
    np.testing.assert_allclose(filling.predict_proba(new), refusing.predict_proba(new), atol=1e-12)


def test_many_columns_of_noise_do_not_stand_in_for_the_few_that_matter():
    rows, labels = planted(260, 200, gap=2.5)
    classifier = rpe.AutoRPEnsembleClassifier(random_state=0).fit(rows[:60], labels[:60])
    assert classifier.predict_proba(np.where(np.arange(200) < 3, np.nan, rows[60:])).max(axis=1).mean() < 0.55
