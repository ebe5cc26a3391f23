"""Small rules of the self-tuning classifier's fit, which hardly show in its accuracy."""

import numpy as np
import pytest

from reference.samples import blobs
from rpe._auto.members.ensemble import EnsembleLearner
from rpe._auto.members.learner import Task
from rpe._auto.order import looks_ordered
from rpe._auto.stacking import LUCK, _doubt
from rpe._auto.views.raw import Raw
from rpe._auto.views.standardised import Standardised
from rpe._ensemble.bases import BASES
from rpe._ensemble.settings import Settings
from rpe._training.data import Training
from rpe._training.runner import Runner


def test_columns_that_all_share_a_factor_do_not_look_ordered():
    rng = np.random.default_rng(0)
    assert not looks_ordered(rng.standard_normal((50, 40)) + 3 * rng.standard_normal((50, 1)))


@pytest.mark.parametrize("n_classes", [2, 5])
def test_doubt_falls_as_the_square_of_a_chi_squared_statistic(n_classes):
    statistic = 200 * (n_classes - 1) * 0.2 / 0.8
    assert _doubt(0.8, 1.0, np.ones(200), n_classes) == pytest.approx((LUCK / statistic) ** 2)


@pytest.mark.parametrize(("view", "ignores_units"), [(Raw(), False), (Standardised(), True)])
def test_an_ensemble_sees_the_columns_units_unless_its_view_is_standardised(view, ignores_units):
    X, y = blobs(40, 6)
    lda = BASES["lda"]
    settings = Settings(
        base=lda,
        d=2,
        n_blocks=16,
        n_candidates=2,
        projection="haar",
        error_estimate=lda.default_estimate,
        subsample=0.8,
        soft=True,
        n_refinements=0,
        screening=None,
    )

    def held_out(rows):
        task = Task(view, Training(rows, y.astype(np.int64), np.ones(2)), np.arange(40), 0, Runner(1))
        return EnsembleLearner(settings).fit(task).members[0].held_out

    assert np.allclose(held_out(X), held_out(X * 4.0 ** np.arange(6)), atol=1e-4) == ignores_units
