"""What every rpe classifier shares: reading the training data, fitting, and pickling."""

import inspect
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

import rpe
from rpe._checks.batches import check_mixes, encode_batches, refuse_under_cross_validation
from rpe._checks.review import review
from rpe._checks.windows import refuse_padded, refuse_swapped
from rpe._fitted import Fitted
from rpe._inputs.index import refuse_other_order
from rpe._inputs.recordings import by_case
from rpe._inputs.table import Data, read_training
from rpe._inputs.warning import warn
from rpe._inputs.windows import Windows, are_windows, not_a_table, read_training_windows
from rpe._io.pickles import decode_estimator, encode_estimator
from rpe._model import Model, build_model
from rpe._preprocess.counts.model import refuse_negatives
from rpe._preprocess.fit import StageSettings
from rpe._preprocess.model import Stage
from rpe._preprocess.windows.fit import refuse_column_settings, tabulate
from rpe._scoring.fields import State
from rpe._serving.contents import Contents
from rpe._serving.metadata import describe_fit
from rpe._sklearn import arguments
from rpe._sklearn.labels import class_weights, encode_groups, encode_labels, warn_of_small_classes
from rpe._sklearn.predictor import Predictor
from rpe._training.data import Training
from rpe._training.groups import Study, with_copies_grouped
from rpe._training.runner import Runner


class Classifier(Predictor):
    """A subclass implements `_fit`."""

    model_: Model
    oob_score_: float
    _labels_: np.ndarray  # the class number of each training row, for the plots of held-out scores
    verbose: int = 0
    #: Whether the estimator keeps held-out scores for its training rows.
    _holds_rows_out: ClassVar[bool] = False
    _takes_groups: ClassVar[bool] = False
    _takes_windows: ClassVar[bool] = False

    def _fit(self, data: Training, stage: StageSettings, runner: Runner) -> Fitted:
        """It runs on a draft of the estimator, so it may set fitted attributes that are its own."""
        raise NotImplementedError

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
            table, names = read_training(X, allow_nan=allow_nan)
            if self._takes_windows and self._missing() == "auto":
                refuse_padded(table)
            return table, names
        if not self._takes_windows:
            raise ValueError(f"{type(self).__name__} takes a table. {not_a_table(X)}")
        windows = read_training_windows(X, allow_nan=allow_nan)
        refuse_swapped(windows)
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
        X = by_case(X, y)
        (given, names), counts = self._read_training(X), self._counts()
        if isinstance(given, Windows):
            refuse_column_settings(counts=counts, batches=batches is not None)
        n_rows, draft.n_features_in_ = given.shape
        if names is not None:
            draft.feature_names_in_ = np.array(names, object)
        draft.classes_, labels = encode_labels(y, n_rows)
        subjects, sources = encode_groups(groups, n_rows), encode_batches(batches, n_rows)
        refuse_other_order(X, y=y, groups=groups, batches=batches)
        if sources is not None:
            refuse_under_cross_validation()
            check_mixes(sources, draft.classes_, labels)
        found = review(given, draft.classes_, labels, subjects, names, sources, holds_rows_out=self._takes_groups)
        given, subjects = found.X, found.groups
        if counts:
            refuse_negatives(given, names)
        table, missing, layout, first_steps, unfilled = tabulate(given, missing)
        X, codes, related, stands_for = self._study(table, labels, subjects)
        kept = slice(None) if stands_for is None else np.unique(stands_for, return_index=True)[1]
        unfilled = None if unfilled is None else unfilled[kept]
        in_batches = None if sources is None else np.unique(sources.codes[kept], return_inverse=True)[1]
        data = Training(X, codes, np.ones(len(draft.classes_)), related, unfilled, batches=in_batches, layout=layout)
        data = replace(data, groups_detected=groups is None and subjects is not None)
        data = replace(data, class_weights=class_weights(settings.get("class_weight"), draft.classes_, data.priors))
        fitted = draft._fit(data, StageSettings(missing, counts), runner)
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
        stage = Stage(draft.n_features_in_, names, first_steps + fitted.steps, found.ignored)
        if (columns := fitted.columns) is not None:
            draft._panel_, draft._ignored_ = columns, found.ignored
            stage = stage.of_panel(columns)
        draft.model_ = build_model(
            Contents(
                stage,
                fitted.scorer,
                draft.classes_,
                metadata,
                fitted.typicality,
                fitted.sets,
                fitted.population,
                fitted.guard,
                fitted.baseline,
            )
        )
        unit = "rows" if subjects is None else "groups"
        warn_of_small_classes(draft.classes_, data.group_counts, draft._too_few_rows(data), unit)
        found.tell()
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
    _takes_groups = True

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
            held out whole, and so are identical rows. A group may hold several classes. Without `groups`, any
            replicates or overlapping windows that are detected are grouped, with a warning.
        """
        return self._fit_table(X, y, groups)
