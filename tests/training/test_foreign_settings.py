"""Another library's estimator runs under the caller's settings, in fitting and in scoring."""

import joblib
import pytest
from sklearn import config_context, get_config
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_limits

import rpe
from reference.samples import blobs
from reference.studies import quick
from rpe._core.common.loops import HAS_OPENMP, openmp_limit

X, Y = blobs(40, 4)
WRAPPERS = pytest.mark.parametrize(
    "wrap",
    [
        lambda base, **options: rpe.AveragedClassifier(base, n_estimators=3, **options),
        lambda base, **options: rpe.RPEnsembleClassifier(
            base, n_estimators=17, n_candidates=1, projection="axis", n_refinements=1, **options
        ),
    ],
    ids=["averaged", "ensemble"],
)


def checking(check):
    class Base(GaussianNB):
        def fit(self, X, y):
            assert check()
            return super().fit(X, y)

        def predict(self, X):
            assert check()
            return super().predict(X)

    return Base()


@WRAPPERS
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_scikit_learns_settings(wrap, n_jobs, many_cores, monkeypatch):
    monkeypatch.setattr("rpe._parallel.SERIAL_WORK", 0)
    model = wrap(checking(lambda: get_config()["working_memory"] == 7), n_jobs=n_jobs, random_state=0)
    with config_context(working_memory=7):
        assert model.fit(X, Y).score(X, Y) > 0.6


@WRAPPERS
def test_scikit_learns_settings_in_an_evaluation(wrap):
    with config_context(working_memory=7), joblib.parallel_config("threading"):
        assert quick(wrap(checking(lambda: get_config()["working_memory"] == 7)), X, Y, n_jobs=2).auc.value > 0.6


@WRAPPERS
@pytest.mark.skipif(not HAS_OPENMP, reason="threadpoolctl limits OpenMP")
def test_threadpoolctls_limit(wrap):
    with threadpool_limits(13, "openmp"):
        assert wrap(checking(lambda: openmp_limit() == 13), random_state=0).fit(X, Y).score(X, Y) > 0.6


def test_a_copy_does_not_inherit_joblibs_workers():
    with joblib.parallel_config(n_jobs=2):
        base = checking(lambda: joblib.effective_n_jobs(None) == 1)
        assert len(rpe.AveragedClassifier(base, n_estimators=2).fit(X, Y).estimators_) == 2
