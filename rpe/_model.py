"""`rpe.Model`: a fitted model's scores, with the caller's labels and feature names."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rpe._format import codec, container
from rpe._format.fields import State
from rpe._limits import require_memory
from rpe._models.contents import Contents
from rpe._models.explanation import Explanation, as_outputs
from rpe._models.metadata import with_user
from rpe._tables.table import BATCH_VALUES, Data, batches, is_sparse, open_table


class Model:
    """A fitted classifier that cannot change, needs NumPy alone, and may be shared between threads.

    Get one from an estimator's ``model_`` or from `rpe.load`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,) or None
        The column names, if the model was fitted on a data frame.

    Examples
    --------
    >>> from rpe import RPEnsembleClassifier
    >>> X, y = [[0], [1], [2], [3], [10], [11], [12], [13]], ["low"] * 4 + ["high"] * 4
    >>> model = RPEnsembleClassifier(random_state=0).fit(X, y).model_
    >>> model.predict([[12]]).tolist()
    ['high']
    """

    __module__ = "rpe"  # pickles name the public path, which never moves
    __slots__ = ("_contents", "classes_", "feature_names_in_", "n_features_in_")

    classes_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray | None
    _contents: Contents

    def __init__(self) -> None:
        raise TypeError("A Model comes from rpe.load(path) or from a fitted estimator's model_.")

    def predict(self, X: Any, *, n_jobs: int | None = None) -> np.ndarray:
        """The label of each row.

        Parameters
        ----------
        X : array, nested list, data frame or sparse matrix of shape (n_rows, n_features_in_)
        n_jobs : int, optional
            The most threads to use on a large batch. By default, every core that the process may use.
        """
        classes = self.classes_
        return self._map(X, lambda rows: classes[self._scores(rows, n_jobs).argmax(axis=1)], (), classes.dtype)

    def predict_proba(self, X: Any, *, n_jobs: int | None = None) -> np.ndarray:
        """The probability of each of `classes_` for each row. The arguments are those of `predict`."""
        scorer = self._contents.scorer
        return self._map(X, lambda rows: scorer.probabilities(self._scores(rows, n_jobs)), self.classes_.shape)

    def typicality(self, X: Any, *, n_jobs: int | None = None) -> np.ndarray:
        """For each row, the p-value of "this row is like the training rows". The arguments are those of `predict`.

        Refusing rows under 0.05 refuses about 5 % of ordinary ones. With n training rows, or n groups, the least
        value is 1 / (n + 1). Only the self-tuning classifier's model has it.
        """
        scorer, filler = self._contents.scorer, self._contents.filler

        def p_values(rows: Data) -> np.ndarray:
            completeness = np.ones(rows.shape[0]) if filler is None else filler.completeness(rows)
            return scorer.typicality(self._filled(rows, n_jobs), completeness, n_jobs)

        return self._map(X, p_values, ())

    def explain(self, X: Any, *, n_jobs: int | None = None) -> Explanation:
        """Each feature's signed share of each row's log odds. The arguments are those of `predict`.

        Shares are measured from the mean training row, and add up exactly. A gap has the share of the value that
        filled it. The models of the self-tuning classifier, and of the ensemble with a compiled base, have it.

        Raises
        ------
        MemoryError
            Before any work, if the result would not fit in memory.
        """
        scorer, names = self._contents.scorer, self._contents.feature_names
        base_values, table = scorer.base_values, open_table(X, self.n_features_in_, names)
        (n, p), n_outputs = table.values.shape, len(base_values)
        require_memory(8 * n * p * (n_outputs + 1), "Explain fewer rows at a time.", "This explanation")
        values, bases, data = np.empty((n, p, n_outputs)), np.tile(base_values, (n, 1)), np.empty((n, p))
        filler, size = self._contents.filler, max(1, BATCH_VALUES // (p * n_outputs))
        for rows, given in batches(table, names, allow_nan=filler is not None, most_rows=size):
            data[rows] = given.toarray() if is_sparse(given) else given
            filled, lost = (given, np.zeros(0)) if filler is None else filler.fill(given, n_jobs)
            values[rows] = scorer.attribute(filled, n_jobs).transpose(0, 2, 1)
            if filler is not None:
                trust = filler.trust(lost)
                values[rows] *= trust[:, None]
                bases[rows] = trust * base_values + (1 - trust) * as_outputs(filler.log_priors[None])
        if n_outputs == 1:
            values, bases = values[:, :, 0], bases[:, 0]
        return Explanation(values, bases, data, names and list(names))

    @property
    def metadata(self) -> dict[str, Any]:
        """A new dict of "rpe_version", "estimator", "arguments", "n_rows", "oob_score" and "user".

        "arguments" leaves out ``n_jobs`` and ``verbose``, which do not change the model. "user" is what was passed
        to `save`. Whatever is unknown is None.
        """
        return json.loads(self._contents.metadata)

    def as_estimator(self) -> Any:
        """A fitted scikit-learn classifier around this model, for scorers, calibration, inspection and shap.

        It is a ``sklearn.frozen.FrozenEstimator``: cloning and fitting leave it as it is. This imports scikit-learn.
        """
        from sklearn.frozen import FrozenEstimator

        from rpe._estimators.loaded import LoadedClassifier

        return FrozenEstimator(LoadedClassifier(self))

    def save(self, path: str | os.PathLike[str], *, metadata: Any = None) -> None:
        """Write the model for `rpe.load`. An earlier file at `path` stays whole until the new one is.

        Parameters
        ----------
        path : str or path
        metadata : JSON, optional
            Comes back as ``model.metadata["user"]``. By default, what this model was loaded with.
        """
        contents = self._contents
        if metadata is not None:
            contents = replace(contents, metadata=with_user(contents.metadata, metadata))
        container.write(path, codec.encode(contents))

    def _filled(self, rows: Data, n_jobs: int | None) -> Data:
        return rows if self._contents.filler is None else self._contents.filler.fill(rows, n_jobs).rows

    def _scores(self, rows: Data, n_jobs: int | None) -> np.ndarray:
        """Where gaps hide what the model relies on, its logits are drawn toward the classes' shares."""
        scorer, filler = self._contents.scorer, self._contents.filler
        if filler is None:
            return scorer.scores(rows, n_jobs)
        filled, lost = filler.fill(rows, n_jobs)
        trust = filler.trust(lost)
        return trust * scorer.scores(filled, n_jobs) + (1 - trust) * filler.log_priors

    def _map(self, X: Any, function: Callable[[Data], Any], shape: tuple[int, ...], dtype: Any = float) -> np.ndarray:
        """Applies `function`, which gives an array of `shape` for each row, to X in checked batches."""
        names, fills = self._contents.feature_names, self._contents.filler is not None
        table = open_table(X, self.n_features_in_, names)
        out = np.empty((table.values.shape[0], *shape), dtype)
        for rows, data in batches(table, names, allow_nan=fills):
            out[rows] = function(data)
        return out

    def __getstate__(self) -> State:
        return codec.encode(self._contents)

    def __setstate__(self, state: State) -> None:
        self._hold(codec.decode(state))
        self._contents.scorer.prepare()

    def _hold(self, contents: Contents) -> None:
        names = None
        if contents.feature_names is not None:
            names = np.array(contents.feature_names, object)
            names.flags.writeable = False
        object.__setattr__(self, "_contents", contents)
        object.__setattr__(self, "classes_", contents.classes)
        object.__setattr__(self, "feature_names_in_", names)
        object.__setattr__(self, "n_features_in_", contents.scorer.n_features)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Model cannot be changed.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("A Model cannot be changed.")

    def __repr__(self) -> str:
        kind = self._contents.scorer.description
        return f"<rpe.Model: {kind}, {self.n_features_in_} features, {len(self.classes_)} classes>"


def _from_state(state: State) -> Model:
    model = Model.__new__(Model)
    model.__setstate__(state)
    return model


def build_model(contents: Contents) -> Model:
    """Through the saved form, so that a fitted model is checked, and equals the one that is loaded later.

    Unlike that one, it derives what scoring needs at its first row, since it may only be saved.
    """
    model = Model.__new__(Model)
    model._hold(codec.decode(codec.encode(contents)))
    return model


def load(path: str | os.PathLike[str], *, max_bytes: int = 2**31) -> Model:
    """Open a model that `save` wrote, in this release or an earlier one. No code in the file is run.

    Parameters
    ----------
    path : str or path
    max_bytes : int, default 2 GiB
        A larger file is refused before it is read.

    Raises
    ------
    ValueError
        If the file is too large, damaged, not a model, or of a newer format. The message says which.

    Examples
    --------
    >>> import pathlib, tempfile, rpe
    >>> X, y = rpe.datasets.make_laplace(100, random_state=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.rpe")
    ...     rpe.RPEnsembleClassifier(random_state=0).fit(X, y).save(path)
    ...     rpe.load(path)
    <rpe.Model: ensemble, 50 features, 2 classes>
    """
    try:
        return _from_state(container.read(path, max_bytes))
    except ValueError as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}. {error}") from error
