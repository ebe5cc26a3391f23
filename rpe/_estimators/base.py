"""What every rpe classifier shares: reading the data, holding the model, scoring, saving and pickling."""

import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

import rpe
from rpe._core.common.matrix import Matrix
from rpe._estimators import arguments
from rpe._estimators.cautions import warn_of_pitfalls
from rpe._estimators.labels import accuracy, class_weights, encode_groups, encode_labels, warn_of_small_classes
from rpe._fit.data import Training
from rpe._fit.filler import fit_filler, with_reliance
from rpe._fit.groups import Study, with_copies_grouped
from rpe._fit.runner import Runner
from rpe._format.fields import State
from rpe._format.pickles import decode_estimator, encode_estimator
from rpe._model import Model, build_model
from rpe._models.contents import Contents
from rpe._models.metadata import describe_fit
from rpe._models.scorer import Scorer
from rpe._tables.index import warn_of_other_order
from rpe._tables.table import Data, Table, batches, open_table, read_training

S = TypeVar("S", bound=Scorer)

#: Fitted attributes with one entry for each training row.
BY_ROW = ("oob_decision_function_", "oob_vote_shares_", "_labels_")


def _are_words(names: list[str] | None) -> bool:
    """Whether scikit-learn would count these as feature names, as it does not count numbers."""
    return names is not None and any(character.isalpha() for name in names for character in name)


class Classifier(ClassifierMixin, BaseEstimator):
    """A subclass implements `_fit`, which returns its scorer and its other fitted attributes."""

    model_: Model
    classes_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray
    n_jobs: int | None
    verbose: int = 0
    #: Whether the model rests on held-out scores, which related rows without `groups` would spoil.
    _holds_rows_out: ClassVar[bool] = False

    def _fit(self, data: Training, runner: Runner) -> tuple[Scorer, dict[str, Any]]:
        raise NotImplementedError

    def _missing(self) -> str:
        return "refuse"

    def _importances(self, scorer: Scorer, attributes: Mapping[str, Any]) -> np.ndarray:
        """From what `_fit` returns. Only a classifier that fills gaps needs them."""
        raise NotImplementedError

    def _study(self, X: Data, y: np.ndarray, groups: np.ndarray | None) -> Study:
        return Study(X, y, None)

    def _too_few_rows(self, data: Training) -> int:
        """The size of the largest class that earns a warning."""
        return 2

    def _warn_of_units(self, data: Training, advice: str) -> None:
        if (column := data.dominant_column()) is not None:
            name = f" ({self.feature_names_in_[column]!r})" if hasattr(self, "feature_names_in_") else ""
            problem = "spreads over 10,000 times as widely as many others, and will drown them"
            warnings.warn(f"Column {column}{name} {problem}. {advice}", UserWarning, stacklevel=5)

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classifier. If that fails or is interrupted, the estimator is left as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
        y : array of shape (n_rows,)
            Labels of two or more classes.
        """
        return self._fit_table(X, y, None)

    def _fit_table(self, X: Any, y: Any, groups: Any) -> Self:
        if self.n_jobs is not None and (not arguments.is_integer(self.n_jobs) or self.n_jobs == 0):
            arguments.refuse("n_jobs", self.n_jobs, "None or an integer other than 0")
        verbose = self.verbose if isinstance(self.verbose, bool) else arguments.integer("verbose", self.verbose, 0)
        runner, missing, settings = Runner(self.n_jobs, verbose), self._missing(), self.get_params(deep=False)
        draft = object.__new__(type(self))  # takes the fitted attributes until the fit has succeeded
        draft.__dict__.update(settings)
        table, names = read_training(X, allow_nan=missing != "refuse")
        n_rows, draft.n_features_in_ = table.shape
        if names is not None:
            draft.feature_names_in_ = np.array(names, object)
        draft.classes_, labels = encode_labels(y, n_rows)
        subjects = encode_groups(groups, n_rows)
        warn_of_other_order(X, y=y, groups=groups)
        X, codes, related, stands_for = self._study(table, labels, subjects)
        data, filler = Training(X, codes, np.ones(len(draft.classes_)), related), None
        data = replace(data, class_weights=class_weights(settings.get("class_weight"), draft.classes_, data.priors))
        if missing == "fill" or (missing == "auto" and Matrix(X).first_nonfinite() is not None):
            filler = fit_filler(X, runner.n_threads)
            data = replace(data, X=filler.fill(X, runner.n_threads).rows, completeness=filler.completeness(X))
        scorer, attributes = draft._fit(data, runner)
        if filler is not None:
            filler = with_reliance(filler, X, self._importances(scorer, attributes), data.priors, runner.n_threads)
        if stands_for is not None:
            attributes |= {name: attributes[name][stands_for] for name in BY_ROW if name in attributes}
        metadata = describe_fit(
            version=rpe.__version__,
            estimator=type(self).__name__,
            arguments={name: value for name, value in settings.items() if name not in ("n_jobs", "verbose")},
            n_rows=n_rows,
            oob_score=attributes.get("oob_score_"),
        )
        draft.__dict__.update(attributes, model_=build_model(Contents(scorer, draft.classes_, names, filler, metadata)))
        unit = "rows" if groups is None else "groups"
        warn_of_small_classes(draft.classes_, data.group_counts, draft._too_few_rows(data), unit)
        warn_of_pitfalls(table, draft.classes_, labels, subjects, names, holds_rows_out=self._holds_rows_out)
        self.__dict__ = {name: value for name, value in vars(self).items() if not name.endswith("_")} | vars(draft)
        return self

    def _scorer(self, kind: type[S]) -> S:
        check_is_fitted(self, "model_")
        scorer = self.model_._contents.scorer
        assert isinstance(scorer, kind)
        return scorer

    def _read(self, X: Any) -> Table:
        check_is_fitted(self, "model_")
        expected, estimator = self.model_._contents.feature_names, type(self).__name__
        table = open_table(X, self.model_.n_features_in_, expected)
        # In scikit-learn's words, which callers filter by.
        if table.names is None and _are_words(expected) and self.feature_names_in_ is not None:  # shap sets None
            message = f"X does not have valid feature names, but {estimator} was fitted with feature names"
            warnings.warn(message, UserWarning, stacklevel=3)
        elif expected is None and _are_words(table.names):
            message = f"X has feature names, but {estimator} was fitted without feature names"
            warnings.warn(message, UserWarning, stacklevel=3)
        return table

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
        """The share of the rows of X, weighted by `sample_weight`, whose predicted label is the one in y."""
        warn_of_other_order(X, y=y, stacklevel=3)
        return accuracy(y, self.predict(X), self.classes_, sample_weight)

    def _stack_sparse(self, X: Any, function: Callable[[Data], Any], n_columns: int, n_rows: int) -> Any:
        """The rows that `function` gives for X, taken `n_rows` at a time, as one sparse matrix."""
        parts = [sparse.csr_array((0, n_columns))]
        for _, rows in batches(self._read(X), self.model_._contents.feature_names):
            for first in range(0, rows.shape[0], n_rows):
                parts.append(sparse.csr_array(function(rows[first : first + n_rows])))
        return sparse.vstack(parts, format="csr")

    def _decision_function(self, X: Any) -> np.ndarray:
        X, n_jobs = self._read(X), self._threads()
        scores = self.model_._map(X, lambda rows: self.model_._scores(rows, n_jobs), self.classes_.shape)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def save(self, path: str | os.PathLike[str], *, metadata: Any = None) -> None:
        """Write ``model_`` to a file for `rpe.load`. `metadata` is any JSON of your own, as in `Model.save`."""
        check_is_fitted(self, "model_")
        self.model_.save(path, metadata=metadata)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> State:
        """Arguments, arrays and `model_`, which pickles as the state that `save` writes: no private class."""
        return encode_estimator(self.__dict__)

    def __setstate__(self, state: State) -> None:
        # An argument that is newer than the pickle takes its default.
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        self.__dict__.update(defaults | decode_estimator(state))


class GroupAwareClassifier(Classifier):
    """A classifier that holds rows out to choose or to judge something."""

    # Under metadata routing, groups reach `fit` unasked, as they reach a group splitter.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def _study(self, X: Data, y: np.ndarray, groups: np.ndarray | None) -> Study:
        return with_copies_grouped(X, y, groups)

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Fit the classifier. If that fails or is interrupted, the estimator is left as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
        y : array of shape (n_rows,)
            Labels of two or more classes.
        groups : array of shape (n_rows,), optional
            Labels of any type, shared by related rows, such as the measurements of one subject. A group is always
            held out whole, and so are identical rows. A group may hold several classes.
        """
        return self._fit_table(X, y, groups)
