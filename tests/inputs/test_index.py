"""Labels whose index has X's ids in another order."""

import numpy as np
import pandas as pd
import pytest

from reference.estimators import ensemble
from reference.samples import blobs
from rpe._inputs.index import refuse_other_order

X, Y = blobs(30, 4, gap=3)
IDS, ORDER = np.array([f"s{i}" for i in range(30)]), np.random.default_rng(0).permutation(30)
FRAME = pd.DataFrame(X, IDS)


def is_refused(table, **labels):
    try:
        refuse_other_order(table, **labels)
    except ValueError as error:
        return "index" in str(error)
    return False


def test_fit_and_score_refuse_and_their_advice_works():
    classifier = ensemble("lda", n_estimators=8, n_candidates=2, n_components=2)
    y = pd.Series(Y, IDS).iloc[ORDER]
    with pytest.raises(ValueError, match=r"index of y and of groups.*row 0 is 's0' in X.*y\.loc\[X\.index\]"):
        classifier.fit(FRAME, y, groups=pd.Series(ORDER, y.index))
    assert classifier.fit(FRAME, y.loc[FRAME.index]).score(FRAME, Y) > 0.9
    with pytest.raises(ValueError, match="index of y has"):
        classifier.score(FRAME, y)
    with pytest.raises(ValueError, match="index of sample_weight has"):
        classifier.score(FRAME, Y, sample_weight=y + 1)


def test_labels_must_agree_with_each_other_where_X_has_no_ids():
    assert not is_refused(X, y=pd.Series(Y, IDS[ORDER]), groups=pd.Series(Y, IDS[ORDER]))
    assert is_refused(X, y=pd.Series(Y, IDS), groups=pd.Series(Y, IDS[ORDER]))


@pytest.mark.parametrize(
    ("own", "given", "refused"),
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
def test_which_indexes_are_refused(own, given, refused):
    assert is_refused(pd.DataFrame(X, own), y=pd.Series(Y, given), groups=None, batches=list(Y)) == refused


@pytest.mark.parametrize(
    "make",
    [
        lambda: [row for _, row in FRAME.iterrows()],
        lambda: pytest.importorskip("pyarrow").table(FRAME),
        lambda: pytest.importorskip("xarray").DataArray(FRAME),
        lambda: pytest.importorskip("anndata").AnnData(X, obs=pd.DataFrame(index=IDS)),
    ],
)
def test_the_ids_of_other_tables(make):
    assert not is_refused(make(), y=pd.Series(Y, IDS))
    assert is_refused(make(), y=pd.DataFrame(Y, IDS[ORDER]))
