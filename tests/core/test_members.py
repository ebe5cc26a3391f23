"""Fitted members and their votes, against the twins and against scikit-learn."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from reference import bases
from reference import blocks as twin
from reference.samples import blobs
from rpe import RPEnsembleClassifier
from rpe._ensemble.fit import fit_ensemble
from rpe._training.data import Training
from rpe._training.runner import Runner


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(("projection", "weights"), [("haar", [1, 0.6]), ("axis", [1, 1, 0.5]), ("gaussian", [1] * 5)])
@pytest.mark.parametrize(
    ("base", "estimate"),
    [("lda", "loo"), ("lda", "resubstitution"), ("qda", "loo"), ("qda", "split"), ("knn", "loo"), ("knn", "split")],
)
def test_votes(base, estimate, projection, weights, soft):
    K, n_blocks = len(weights), 18
    (X, y), (queries, _) = blobs(43, 7, K), blobs(30, 7, K, seed=1)
    options = dict(base=base, error_estimate=estimate, projection=projection, soft=soft, alpha="empirical")
    blocks = twin.plan(X, y, weights, n_blocks=n_blocks, n_candidates=2, ks=(2, 7), **options)
    winners, weights = twin.search(blocks), blocks.class_weights
    new, left_out, counted = np.zeros((30, K)), np.zeros((43, K)), np.zeros((43, K))
    for block, (candidate, k) in enumerate(zip(winners.candidates, winners.ks)):
        (A,), roles = twin.matrices(blocks, block, [candidate]), blocks.subsample.bags().roles(block)
        Z, kept = twin.projected(blocks, A), roles > 0
        new += bases.votes(
            base, Z[kept], y[kept], (queries - blocks.scaling.centre) * blocks.scaling.scale @ A.T, weights, k, soft
        )
        left_out[~kept] += bases.votes(base, Z[kept], y[kept], Z[~kept], weights, k, soft)
        rows, votes = bases.counted_votes(base, estimate, Z, y, roles, weights, k, soft)
        counted[rows] += votes
    fitted = fit_ensemble(Training(X, y, weights), blocks.settings, 5, Runner())
    np.testing.assert_allclose(fitted.ensemble.shares(queries, 1), new / n_blocks, atol=1e-7)
    np.testing.assert_allclose(fitted.out_of_bag, left_out / left_out.sum(axis=1, keepdims=True), atol=1e-7)
    np.testing.assert_allclose(fitted.counted, counted / counted.sum(axis=1, keepdims=True), atol=1e-7)


PEERS = {"lda": LinearDiscriminantAnalysis(), "qda": QuadraticDiscriminantAnalysis(), "knn": KNeighborsClassifier(7)}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("base", PEERS)
def test_a_member_at_full_dimension_is_scikit_learns(base, n_classes):
    (X, y), (queries, _) = blobs(2000, 6, n_classes), blobs(200, 6, n_classes, seed=1)
    ours = RPEnsembleClassifier(
        base,
        n_components=6,
        n_estimators=1,
        n_candidates=1,
        n_neighbors=7,
        subsample=1.0,
        voting="soft",
        random_state=0,
    )
    # The tolerance covers the divisor of a covariance, which differs between scikit-learn's releases.
    np.testing.assert_allclose(
        ours.fit(X, y).vote_shares(queries), PEERS[base].fit(X, y).predict_proba(queries), atol=2e-3
    )


def test_leave_one_out_error_is_scikit_learns():
    X, y = blobs(80, 4)
    ours = RPEnsembleClassifier("knn", n_estimators=2, n_neighbors=7, subsample=1.0, random_state=0).fit(X, y)
    assert ours.estimator_errors_ == pytest.approx(
        (cross_val_predict(PEERS["knn"], X, y, cv=LeaveOneOut()) != y).mean()
    )
