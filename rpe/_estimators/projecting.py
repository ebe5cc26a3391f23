"""What the ensemble and the self-tuning classifier share: copies, gaps, replicates and explanations."""

from typing import Any

import numpy as np

from rpe._estimators import arguments
from rpe._estimators.base import GroupAwareClassifier
from rpe._fit.groups import Study, without_copies
from rpe._models.explanation import Explanation
from rpe._tables.table import Data


class ProjectingClassifier(GroupAwareClassifier):
    missing: str
    _holds_rows_out = True

    def _missing(self) -> str:
        return arguments.choice("missing", self.missing, ("auto", "fill", "refuse"))

    def _study(self, X: Data, y: np.ndarray, groups: np.ndarray | None) -> Study:
        return without_copies(X, y, groups)

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of ``classes_[1]`` or, with more than two classes, each one's logit."""
        return self._decision_function(X)

    def explain(self, X: Any) -> Explanation:
        """Each feature's signed share of `decision_function`, for each row of X. See `Model.explain`."""
        X = self._read(X)
        return self.model_.explain(X, n_jobs=self._threads())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = not arguments.is_word(self.missing, "refuse")
        return tags
