"""What every fitted classifier does with its model: checking X, scoring and saving."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from rpe._inputs.index import refuse_other_order
from rpe._inputs.recordings import by_case
from rpe._inputs.table import Data, Table
from rpe._inputs.warning import warn
from rpe._preprocess.model import Stage
from rpe._scoring.scorer import Scorer
from rpe._serving.contents import contents_of
from rpe._sklearn.panel import narrow
from rpe._sklearn.targets import accuracy
from rpe._training.runner import Runner

S = TypeVar("S", bound=Scorer)


def _are_words(names: list[str] | None) -> bool:
    """Whether scikit-learn would count these as feature names, as it does not count numbers."""
    return names is not None and any(character.isalpha() for name in names for character in name)


class Predictor(ClassifierMixin, BaseEstimator):
    model_: Any  # an rpe.Model, which is defined a layer above
    classes_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray
    n_jobs: int | None
    _panel_: np.ndarray | None = None  # the columns of X that `model_` takes, if not all
    _ignored_: np.ndarray | None = None  # with a panel: the whole table's `Stage.ignored`

    def _scorer(self, kind: type[S]) -> S:
        check_is_fitted(self, "model_")
        scorer = contents_of(self.model_).scorer
        assert isinstance(scorer, kind)
        return scorer

    def _whole_stage(self) -> Stage:
        """One that opens X as it was in `fit`."""
        check_is_fitted(self, "model_")
        if self._panel_ is None:
            return contents_of(self.model_).stage
        names = getattr(self, "feature_names_in_", None)
        return Stage(self.n_features_in_, None if names is None else names.tolist(), (), self._ignored_)

    def _read(self, X: Any) -> Table:
        """X as `model_` takes it."""
        stage, estimator = self._whole_stage(), type(self).__name__
        table, expected = stage.open(X), stage.feature_names
        # In scikit-learn's words, which callers filter by.
        if table.names is None and _are_words(expected) and self.feature_names_in_ is not None:  # shap sets None
            warn(f"X does not have valid feature names, but {estimator} was fitted with feature names")
        elif expected is None and _are_words(table.names):
            warn(f"X has feature names, but {estimator} was fitted without feature names")
        return table if self._panel_ is None else narrow(table, self._panel_, table.names or expected)

    def _threads(self) -> int | None:
        return Runner(self.n_jobs).scoring_jobs

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row of X."""
        X = self._read(X)
        return self.model_.predict(X, n_jobs=self._threads())

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of ``classes_``, for each row of X."""
        X = self._read(X)
        return self.model_.predict_proba(X, n_jobs=self._threads())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The fraction of the rows of X, weighted by `sample_weight`, whose predicted label is the one in y."""
        X = by_case(X, y)
        refuse_other_order(X, y=y, sample_weight=sample_weight)
        return accuracy(y, self.predict(X), self.classes_, sample_weight)

    def _stack_sparse(self, X: Any, function: Callable[[Data], Any], n_columns: int, n_rows: int) -> Any:
        """The rows that `function` gives for X, taken `n_rows` at a time, as one sparse matrix."""
        parts = [sparse.csr_array((0, n_columns))]
        table = self._read(X)
        for _, rows in contents_of(self.model_).stage.chunks(table):
            for first in range(0, rows.shape[0], n_rows):
                parts.append(sparse.csr_array(function(rows[first : first + n_rows])))
        return sparse.vstack(parts, format="csr")

    def _decision_function(self, X: Any) -> np.ndarray:
        X = self._read(X)
        return self.model_.decision_function(X, n_jobs=self._threads())

    def save(self, path: str | os.PathLike[str], *, metadata: Any = None) -> None:
        """Write ``model_`` to a file for `rpe.load`. `metadata` is any JSON of your own, as in `Model.save`."""
        check_is_fitted(self, "model_")
        self.model_.save(path, metadata=metadata)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
