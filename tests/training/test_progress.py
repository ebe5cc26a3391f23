import re

import joblib
import pytest
from sklearn.base import clone

from reference.estimators import ALL, each, ensemble
from reference.samples import blobs
from reference.states import assert_same_model

X, Y = blobs()


def last_count(capsys):
    return re.findall(r"\| (\d+)/(\d+) ", capsys.readouterr().err)[-1]


@each([name for name in ALL if name != "layered"])
def test_a_bar_runs_to_its_end_and_changes_nothing(estimator, capsys):
    quiet = clone(estimator).fit(X, Y)
    assert capsys.readouterr() == ("", "")
    assert_same_model(estimator.set_params(verbose=1).fit(X, Y), quiet, X)
    done, total = last_count(capsys)
    assert done == total


@pytest.mark.parametrize("backend", ["sequential", "loky"])
def test_the_bar_counts_blocks_wherever_they_run(backend, capsys):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        ensemble("lda", verbose=1).fit(X, Y)
    assert last_count(capsys) == ("40", "40")
