"""A warning points at the caller's line, and comes once."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import rpe
from reference.estimators import ensemble
from reference.samples import blobs

X, Y = blobs(40, 4, gap=3)
FRAME = pd.DataFrame(X, columns=list("abcd"))
CATEGORIES = FRAME.assign(d=pd.Categorical(np.arange(40) % 3))
RARE = np.arange(40) < 3


def small():
    return ensemble("lda", n_estimators=8, n_candidates=2, n_components=2)


def evaluate(estimator, X, y, cv=3):
    return rpe.evaluate(estimator, X, y, cv=cv, n_repeats=1, n_permutations=1, random_state=0)


CALLS = [
    ("categorical", lambda: small().fit(CATEGORIES, Y)),
    ("only 2 rows", lambda: small().fit(X[1:], RARE[1:])),
    ("10,000 times", lambda: rpe.BaggedNeighborClassifier().fit(X * [1, 1, 1, 1e7], Y)),
    ("feature names", lambda: small().fit(FRAME, Y).predict(X)),
    ("feature names", lambda: small().fit(FRAME, Y).decision_function(X)),
    ("feature names", lambda: small().fit(FRAME, Y).score(X, Y)),
    ("categorical", lambda: evaluate(small(), CATEGORIES, Y)),
    ("In the folds.*categorical", lambda: evaluate(make_pipeline(FunctionTransformer(), small()), CATEGORIES, Y)),
    ("In the folds.*only 2 rows", lambda: evaluate(small(), X, RARE)),
]


@pytest.mark.parametrize(("message", "call"), CALLS)
def test_one_warning_at_the_callers_line(message, call):
    with pytest.warns(UserWarning, match=message) as caught:
        call()
    assert [each.filename for each in caught] == [__file__]


def test_a_fold_that_fails_does_not_silence_later_warnings():
    with pytest.raises(ValueError), warnings.catch_warnings(action="ignore"):
        evaluate(small().set_params(n_estimators=0), X, Y)
    with pytest.warns(UserWarning, match="categorical"):
        small().fit(CATEGORIES, Y)
