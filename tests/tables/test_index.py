"""Labels whose index has X's ids in another order."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from reference.estimators import ensemble
from reference.samples import blobs
from rpe._tables.index import warn_of_other_order
from rpe._tables.warning import DataWarning

X, Y = blobs(30, 4, gap=3)
IDS, ORDER = np.array([f"s{i}" for i in range(30)]), np.random.default_rng(0).permutation(30)
FRAME = pd.DataFrame(X, IDS)


def heard(table, **labels):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warn_of_other_order(table, **labels)
    return [str(each.message) for each in caught]


def test_fit_and_score_warn_once_and_go_by_position():
    classifier = ensemble("lda", n_estimators=8, n_candidates=2, n_components=2)
    expected, y = classifier.fit(X, Y, groups=ORDER).predict_proba(X), pd.Series(Y, IDS[ORDER])
    with pytest.warns(DataWarning, match="index of y and of groups.*row 0 is 's0' in X") as caught:
        classifier.fit(FRAME, y, groups=pd.Series(ORDER, y.index))
    assert [each.filename for each in caught] == [__file__]
    assert_array_equal(classifier.predict_proba(X), expected)
    with pytest.warns(DataWarning, match="index of y has") as caught:
        classifier.score(FRAME, y)
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    ("own", "given", "warns"),
    [
        (IDS, IDS, False),
        (IDS, None, False),
        (IDS, np.char.add(IDS[ORDER], "b"), False),
        (IDS, ["other", *IDS[1:]], False),
        (IDS, [*IDS[1:], "other"], True),
        (None, ORDER, True),
        (ORDER, None, True),
        (ORDER + 5, None, False),  # a subset of a frame, beside labels with a fresh index
        (np.arange(30).astype(str), ORDER, True),
        (IDS[np.arange(30) // 3], IDS[ORDER // 3], True),
        (pd.array([None, *range(29)], "Int64"), pd.array([*range(29), None], "Int64"), True),
    ],
)
def test_which_indexes_warn(own, given, warns):
    assert len(heard(pd.DataFrame(X, own), y=pd.Series(Y, given), groups=None, batches=list(Y))) == warns


@pytest.mark.parametrize(
    "make",
    [
        lambda: [row for _, row in FRAME.iterrows()],
        lambda: pytest.importorskip("xarray").DataArray(FRAME),
        lambda: pytest.importorskip("anndata").AnnData(X, obs=pd.DataFrame(index=IDS)),
    ],
)
def test_the_ids_of_other_tables(make):
    assert not heard(make(), y=pd.Series(Y, IDS))
    assert heard(make(), y=pd.DataFrame(Y, IDS[ORDER]))
