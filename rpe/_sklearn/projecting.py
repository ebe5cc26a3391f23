"""What the ensemble and the self-tuning classifier share: copies, gaps, replicates and explanations."""

from typing import Any

import numpy as np

from rpe._inputs.table import Data
from rpe._scoring.explanation import Explanation
from rpe._sklearn import arguments
from rpe._sklearn.base import GroupAwareClassifier
from rpe._sklearn.panel import widen_explanation
from rpe._training.groups import Study, without_copies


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
        """Each feature's signed contribution to `decision_function`, for each row of X. See `Model.explain`."""
        stage = self._whole_stage()
        if self._panel_ is None:
            return self.model_.explain(self._read(X), n_jobs=self._threads())
        table = stage.open(X)
        found = self.model_.explain(self._read(table), n_jobs=self._threads())
        return widen_explanation(found, table, self._panel_, stage.feature_names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = not arguments.is_word(self.missing, "refuse")
        return tags
