"""Fits copies of a randomised scikit-learn classifier, each on its own random share of the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from rpe._averaging.averaged.model import Averaged
from rpe._inputs.table import Data
from rpe._parallel import DONE, STOP, join
from rpe._training.data import Training
from rpe._training.runner import Runner


def reseeded(estimator: Any, seed: int, member: int) -> Any:
    """An unfitted copy whose every random_state, nested ones too, is this member's own."""
    copy, rng = clone(estimator), np.random.default_rng([seed, member])
    names = sorted(name for name in copy.get_params() if name.split("__")[-1] == "random_state")
    return copy.set_params(**{name: int(rng.integers(2**31 - 1)) for name in names})


@dataclass(frozen=True)
class Copies:
    """The operation "fit copies a to b". A copy that cannot be fitted is replaced by the reason."""

    estimator: Any
    X: Data
    y: np.ndarray
    q: float
    seed: int

    def _fit(self, member: int) -> Any:
        rows = np.flatnonzero(np.random.default_rng([self.seed, member, 1]).random(len(self.y)) < self.q)
        if not len(rows):
            return ValueError(f"With q={self.q}, no member was given any of the {len(self.y)} rows. Raise q.")
        X, y = self.X[rows], self.y[rows]
        try:
            copy = (DummyClassifier() if (y == y[0]).all() else reseeded(self.estimator, self.seed, member)).fit(X, y)
            copy.predict(X[:1])  # kNN with too few rows fails only here
        except (ValueError, np.linalg.LinAlgError) as error:
            return error
        return copy

    def __call__(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> list[Any]:
        members = []
        for member in range(first, last):
            if flags[STOP]:
                break
            members.append(self._fit(member))
            flags[DONE + member - first] = 1
        return members


def fit_averaged(data: Training, estimator: Any, n_members: int, q: float, seed: int, runner: Runner) -> Averaged:
    with runner.progress(n_members, "member") as runner:
        results = join(runner.map(Copies(estimator, data.X, data.y, q, seed), n_members, compiled=False))
    members = [result for result in results if not isinstance(result, Exception)]
    if len(members) < len(results) and all(isinstance(member, DummyClassifier) for member in members):
        raise next(result for result in results if isinstance(result, Exception))
    return Averaged(n_features=data.X.shape[1], n_classes=data.n_classes, estimators=members)
