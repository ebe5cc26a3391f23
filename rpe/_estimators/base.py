"""What every rpe classifier shares: reading the training data, fitting, and pickling."""

import inspect
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

import rpe
from rpe._estimators import arguments
from rpe._estimators.batches import encode_batches, warn_of_batches
from rpe._estimators.cautions import warn_of_pitfalls
from rpe._estimators.labels import class_weights, encode_groups, encode_labels, warn_of_small_classes
from rpe._fit.data import Training
from rpe._fit.fitted import Fitted
from rpe._fit.groups import Study, with_copies_grouped
from rpe._fit.runner import Runner
from rpe._fit.stage import StageSettings, fit_with_stage
from rpe._fit.windows import refuse_column_settings, tabulate
from rpe._format.fields import State
from rpe._format.pickles import decode_estimator, encode_estimator
from rpe._interface.predictor import Predictor
from rpe._model import Model, build_model
from rpe._models.contents import Contents
from rpe._models.metadata import describe_fit
from rpe._models.stage.proportions import refuse_negatives
from rpe._models.stage.stage import Stage
from rpe._tables.aligning import find_namesakes
from rpe._tables.index import warn_of_other_order
from rpe._tables.table import Data, read_training
from rpe._tables.warning import warn
from rpe._tables.windows import Windows, are_windows, not_a_table, read_training_windows


class Classifier(Predictor):
    """A subclass implements `_fit`."""

    model_: Model
    oob_score_: float
    _labels_: np.ndarray  # the class number of each training row, for the plots of held-out scores
    verbose: int = 0
    #: Whether the model rests on held-out scores, which related rows without `groups` would spoil.
    _holds_rows_out: ClassVar[bool] = False
    _takes_windows: ClassVar[bool] = False

    def _fit(self, data: Training, runner: Runner) -> Fitted:
        """It runs on a draft of the estimator, so it may set fitted attributes that are its own."""
        raise NotImplementedError

    def _fit_staged(self, data: Training, settings: StageSettings, runner: Runner) -> Fitted:
        """The input stage, and `_fit` behind it."""
        return fit_with_stage(data, partial(self._fit, runner=runner), settings, runner.n_threads)

    def _keep_held_out(self, scores: np.ndarray) -> None:
        """Stores `HeldOut.scores`, which here have one row for each of the caller's."""
        raise NotImplementedError

    def _missing(self) -> str:
        return "refuse"

    def _counts(self) -> bool:
        return False

    def _read_training(self, X: Any) -> tuple[Data | Windows, list[str] | None]:
        """The checked rows, and the names of their columns or channels."""
        allow_nan = self._missing() != "refuse"
        if not are_windows(X):
            return read_training(X, allow_nan=allow_nan)
        if not self._takes_windows:
            raise ValueError(f"{type(self).__name__} takes a table. {not_a_table(X)}")
        windows = read_training_windows(X, allow_nan=allow_nan)
        return windows, windows.names

    def _study(self, X: Data, y: np.ndarray, groups: np.ndarray | None) -> Study:
        return Study(X, y, None)

    def _too_few_rows(self, data: Training) -> int:
        """The size of the largest class that earns a warning."""
        return 2

    def _warn_of_units(self, data: Training, advice: str) -> None:
        if (column := data.dominant_column()) is not None:
            name = f" ({self.feature_names_in_[column]!r})" if hasattr(self, "feature_names_in_") else ""
            problem = "spreads over 10,000 times as widely as many others, and will drown them"
            warn(f"Column {column}{name} {problem}. {advice}")

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classifier. If that fails or is interrupted, the estimator is left as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
        y : array of shape (n_rows,)
            Labels of two or more classes.
        """
        return self._fit_table(X, y, None)

    def _fit_table(self, X: Any, y: Any, groups: Any, batches: Any = None) -> Self:
        arguments.check_n_jobs(self.n_jobs)
        verbose = self.verbose if isinstance(self.verbose, bool) else arguments.integer("verbose", self.verbose, 0)
        runner, missing, settings = Runner(self.n_jobs, verbose), self._missing(), self.get_params(deep=False)
        draft = object.__new__(type(self))  # takes the fitted attributes until the fit has succeeded
        draft.__dict__.update(settings)
        (given, names), counts = self._read_training(X), self._counts()
        if isinstance(given, Windows):
            refuse_column_settings(counts=counts, batches=batches is not None)
        elif counts:
            refuse_negatives(given, names)
        n_rows, draft.n_features_in_ = given.shape
        if names is not None:
            draft.feature_names_in_ = np.array(names, object)
        draft.classes_, labels = encode_labels(y, n_rows)
        subjects, sources = encode_groups(groups, n_rows), encode_batches(batches, n_rows)
        warn_of_other_order(X, y=y, groups=groups, batches=batches)
        table, missing, layout, first_steps, unfilled = tabulate(given, missing)
        X, codes, related, stands_for = self._study(table, labels, subjects)
        kept = slice(None) if stands_for is None else np.unique(stands_for, return_index=True)[1]
        unfilled = None if unfilled is None else unfilled[kept]
        in_batches = None if sources is None else np.unique(sources.codes[kept], return_inverse=True)[1]
        data = Training(X, codes, np.ones(len(draft.classes_)), related, unfilled, batches=in_batches, layout=layout)
        data = replace(data, class_weights=class_weights(settings.get("class_weight"), draft.classes_, data.priors))
        fitted = draft._fit_staged(data, StageSettings(missing, counts), runner)
        if self._holds_rows_out:
            draft._labels_ = labels
        if fitted.held_out is not None:
            draft._keep_held_out(fitted.held_out.scores[slice(None) if stands_for is None else stands_for])
            draft.oob_score_ = fitted.held_out.accuracy
        metadata = describe_fit(
            version=rpe.__version__,
            estimator=type(self).__name__,
            arguments={name: value for name, value in settings.items() if name not in ("n_jobs", "verbose")},
            n_rows=n_rows,
            oob_score=fitted.held_out and fitted.held_out.accuracy,
        )
        stage = Stage(draft.n_features_in_, names, first_steps + fitted.steps)
        if (columns := fitted.columns) is not None:
            draft._panel_ = columns
            stage = replace(stage, n_features=len(columns), feature_names=names and [names[j] for j in columns])
            stage = replace(stage, namesakes=find_namesakes(names, columns))
        draft.model_ = build_model(
            Contents(stage, fitted.scorer, draft.classes_, metadata, fitted.typicality, fitted.sets, fitted.population)
        )
        unit = "rows" if groups is None else "groups"
        warn_of_small_classes(draft.classes_, data.group_counts, draft._too_few_rows(data), unit)
        warn_of_pitfalls(given, draft.classes_, labels, subjects, names, holds_rows_out=self._holds_rows_out)
        if sources is not None:
            warn_of_batches(sources, draft.classes_, labels, subjects)
        self.__dict__ = {name: value for name, value in vars(self).items() if not name.endswith("_")} | vars(draft)
        return self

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
