import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

import rpe
from reference.samples import blobs

X, Y = blobs(60, 3)


@pytest.mark.large
def test_averaging_the_nearest_neighbor_approaches_the_closed_form():
    averaged = rpe.AveragedClassifier(KNeighborsClassifier(1), n_estimators=600, q=0.2, random_state=0).fit(X, Y)
    np.testing.assert_allclose(
        averaged.predict_proba(X + 0.1), rpe.BaggedNeighborClassifier(0.2).fit(X, Y).predict_proba(X + 0.1), atol=0.07
    )


def test_nested_seeds_differ_between_copies():
    averaged = rpe.AveragedClassifier(
        make_pipeline(StandardScaler(), ExtraTreeClassifier(random_state=0)), n_estimators=5
    )
    assert len({copy[-1].random_state for copy in averaged.fit(X, Y).estimators_}) == 5


def test_samples_too_small_to_fit_are_dropped():
    averaged = rpe.AveragedClassifier(KNeighborsClassifier(3), q=0.05, random_state=0).fit(X, Y)
    assert 30 < len(averaged.estimators_) < 100 and averaged.score(X, Y) > 0.6


@pytest.mark.parametrize(
    ("estimator", "q", "message"),
    [
        (LogisticRegression(C=-1), 1, "'C' parameter"),
        (LogisticRegression(), 1e-9, "Raise q"),
        (LinearRegression(), 1, "classifier"),
    ],
)
def test_errors_reach_the_caller(estimator, q, message):
    with pytest.raises(ValueError, match=message):
        rpe.AveragedClassifier(estimator, q=q).fit(X, Y)


@pytest.mark.parametrize(
    "wrap",
    [
        rpe.AveragedClassifier,
        lambda base, **options: rpe.RPEnsembleClassifier(base, n_candidates=1, alpha=0.5, **options),
    ],
)
def test_a_members_own_class_weights_follow_the_labels(wrap):
    member = make_pipeline(StandardScaler(), LogisticRegression(class_weight={1: 1000}))
    assert (wrap(member, n_estimators=3, random_state=0).fit(X, Y + 1).predict(X) == 1).mean() > 0.8


def test_losing_most_copies_gives_a_warning():
    with pytest.warns(UserWarning, match="of 100 copies.*Raise q"):
        rpe.AveragedClassifier(KNeighborsClassifier(9), q=0.1, random_state=0).fit(X, Y)
