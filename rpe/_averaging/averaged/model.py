"""The vote of scikit-learn classifiers. They are trained on class numbers, and only pickle can save them."""

from typing import Any

import numpy as np

from rpe._inputs.table import Data
from rpe._scoring.scorer import Scorer


def foreign_votes(member: Any, X: Any, n_classes: int, soft: bool) -> np.ndarray:
    votes = np.zeros((X.shape[0], n_classes))
    if soft:
        votes[:, member.classes_] = np.nan_to_num(member.predict_proba(X), nan=1 / len(member.classes_))
    else:
        votes[np.arange(len(votes)), np.asarray(member.predict(X), np.intp).ravel()] = 1
    return votes


class Averaged(Scorer):
    description = "averaged"

    estimators: list[Any]

    def scores(self, X: Data, n_jobs: int | None) -> np.ndarray:
        votes = np.zeros((X.shape[0], self.n_classes))
        for member in self.estimators:
            votes += foreign_votes(member, X, self.n_classes, soft=False)
        return votes / len(self.estimators)
