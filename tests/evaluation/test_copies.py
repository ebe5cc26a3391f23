import numpy as np
from sklearn.neighbors import KNeighborsClassifier

import rpe
from reference.samples import planted, replicated


def test_repeated_rows_do_not_straddle_folds():
    X, y = planted(80, 10, useful=0)
    result = rpe.evaluate(KNeighborsClassifier(1), np.tile(X, (3, 1)), np.tile(y, 3), random_state=0)
    assert result.accuracy.low < 0.5 and result.accuracy.value < 0.65


def test_the_self_tuning_classifier_is_given_its_groups(recwarn):
    X, y, subject = replicated(30, 3, gap=2)
    X[::9, 4] = np.nan
    result = rpe.evaluate(rpe.AutoRPEnsembleClassifier(), X, y, groups=subject, cv=3, n_repeats=1, random_state=0)
    assert result.auc.value > 0.85 and not recwarn.list
    assert result.features["feature"][0] in (0, 1, 2)
