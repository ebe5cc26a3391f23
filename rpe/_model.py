"""`rpe.Model`: a fitted model's scores, with the caller's labels and feature names."""

import json
import os
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from rpe._auto.model import Mixture
from rpe._io import codec, container
from rpe._scoring.explanation import Explanation
from rpe._scoring.fields import State
from rpe._serving import assessing, drifting
from rpe._serving.contents import Contents
from rpe._serving.metadata import with_user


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
            The most threads to use on many rows. By default, every core that the process may use.
        """
        contents, classes = self._contents, self.classes_
        return contents.map(
            X, lambda rows: classes[contents.scores(rows, n_jobs).argmax(axis=1)], (), n_jobs, classes.dtype
        )

    def predict_proba(self, X: Any, *, n_jobs: int | None = None) -> np.ndarray:
        """The probability of each of `classes_` for each row. The arguments are those of `predict`."""
        contents, probabilities = self._contents, self._contents.scorer.probabilities
        return contents.map(X, lambda rows: probabilities(contents.scores(rows, n_jobs)), self.classes_.shape, n_jobs)

    def decision_function(self, X: Any, *, n_jobs: int | None = None) -> np.ndarray:
        """The log odds of ``classes_[1]`` or, with more than two classes, each class's logit.

        The arguments are those of `predict`. The models of the self-tuning classifier and of the ensemble have it. The
        averaging rules give vote shares, which may be 0 and so have no logit: use their `predict_proba`.
        """
        contents = self._contents
        if not contents.scorer.gives_logits:
            kind = contents.scorer.description
            raise ValueError(f"This model's kind is {kind}, which gives vote shares and no logits. Use predict_proba.")
        scores = contents.map(X, lambda rows: contents.scores(rows, n_jobs), self.classes_.shape, n_jobs)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_set(self, X: Any, *, coverage: float = 0.9, n_jobs: int | None = None) -> np.ndarray:
        """For each row, the classes that cannot be ruled out. Only the self-tuning classifier's model has it.

        A class is ruled out if the row's probability for it is lower than those of the fraction `coverage` of the
        class's own training rows, when they were held out. A set may hold several classes, or none. The set of a row
        that lacks important features is wider, and that of a blank row or one in other units holds every class.

        Parameters
        ----------
        X, n_jobs
            As in `predict`.
        coverage : float, default 0.9
            The fraction of each class's new rows that should have it in their set. It is measured to hold, on
            average, for rows from the source of the training rows. It is not proven.

        Returns
        -------
        ndarray of bool, of shape (n_rows, n_classes)
            Column k is also a test for ``classes_[k]`` whose sensitivity is `coverage`.

        Warns
        -----
        UserWarning
            If a class has too few training rows, or groups, for that coverage. It is then in every set.

        Examples
        --------
        >>> import rpe
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)
        >>> model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[::2], y[::2]).model_
        >>> model.classes_[model.predict_set(X[:1], coverage=0.95)[0]].tolist()
        [0]
        """
        contents = self._contents
        if contents.sets is None:
            raise contents.scorer.lacks("predict_set")
        coverage = contents.sets.checked_coverage(coverage, self.classes_)
        return contents.map(X, lambda rows: contents.in_sets(rows, coverage, n_jobs), self.classes_.shape, n_jobs, bool)

    def typicality(self, X: Any, *, n_jobs: int | None = None) -> np.ndarray:
        """For each row, the p-value of "this row is like the training rows". The arguments are those of `predict`.

        Refusing rows under 0.05 refuses about 5 % of ordinary ones. It is a rank among held-out training rows, in
        which a group counts once. A row far beyond them all gets a value near 0, however few they are. Only the
        self-tuning classifier's model has it.
        """
        return self._contents.typicalities(X, n_jobs)

    def assess(self, X: Any, *, coverage: float = 0.9, n_jobs: int | None = None) -> assessing.Assessment:
        """Each row's label, probabilities, set and typicality, with a status that says whether to rely on them.

        A bad row gets a status, and never affects another. The arguments are those of `predict_set`. Every model has
        it, but only the self-tuning classifier's has sets and typicality. For an ensemble, "ok" says only that a row
        is not broken, and for an averaging rule only that it can be read.

        Returns
        -------
        Assessment

        Raises
        ------
        ValueError
            If the whole table has the wrong columns.
        """
        return assessing.assess(self._contents, X, coverage, n_jobs)

    def drift(self, X: Any, *, groups: Any = None) -> drifting.Drift:
        """Whether the rows, taken together, come from the training rows' population, and which features moved.

        It compares each column's level, spread and gaps, or summaries of each channel, after any correction by
        `adapt`. Another mix of classes is drift too. Only the self-tuning classifier's model has it.

        Parameters
        ----------
        X : table of shape (n_rows, n_features_in_)
            Three or more rows, and better a few dozen. Of more than 1,000, a random sample is used. Unreadable rows
            are left out, with a warning.
        groups : array of shape (n_rows,), optional
            Labels shared by related rows, such as one subject's, which then count once. Without them, only rows that
            are near twins count as one.

        Returns
        -------
        Drift
        """
        return drifting.drift(self._contents, X, groups)

    def explain(self, X: Any, *, n_jobs: int | None = None) -> Explanation:
        """Each feature's contribution to each row's log odds. The arguments are those of `predict`.

        Contributions are measured from the mean training row, and add up exactly. A missing value has the contribution
        of the value that was imputed. The models of the self-tuning classifier, and of the ensemble with a compiled
        base, have it.

        Raises
        ------
        MemoryError
            Before any work, if the result would not fit in memory.
        """
        return self._contents.explain(X, n_jobs)

    def adapt(self, X: Any = None, y: Any = None, *, class_shares: Any = None) -> "Model":
        """A new model, for the batch that some reference rows came from or for other class shares.

        It shifts and scales the columns, as far as the reference rows differ from the training rows beyond chance,
        and gives the batch its own intercept. Failed rows are left out. Scores, sets, typicality and explanations all
        follow. Only the self-tuning classifier's model has it, whether or not it was fitted with `batches`. Adapting
        again replaces the batch or the shares, whichever is given, and keeps the other.

        Parameters
        ----------
        X : table of shape (n_rows, n_features_in_), optional
            Three or more different samples from one study, site or instrument. A few dozen are better. They may be
            the rows that you will score. They need `y` or `class_shares`, which says how their classes are mixed.
        y : array of shape (n_rows,), optional
            Their labels, which may all be of one class.
        class_shares : "training", dict from label to share, or array in the order of `classes_`, optional
            How common each class is among the rows to come. They sum to 1. Probabilities move by Bayes' rule, and
            prediction sets stay as they are. "training" is the mix of the training subjects.

        Returns
        -------
        Model

        Examples
        --------
        >>> import rpe
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)
        >>> model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[::2], y[::2]).model_
        >>> elsewhere = 1.5 * X[1::2] + 10
        >>> adapted = model.adapt(elsewhere, class_shares="training")
        >>> bool((adapted.predict(elsewhere) == y[1::2]).mean() > 0.9)
        True
        """
        from rpe._serving.adapting import adapt

        return build_model(adapt(self._contents, X, y, class_shares))

    def align(self, X: Any) -> Any:
        """Another table in this model's columns, matched by name. Ids and other extra columns are dropped.

        Parameters
        ----------
        X : data frame, or any other table with column names

        Returns
        -------
        table of shape (n_rows, n_features_in_)
            A pandas frame with X's index if X is one, a sparse matrix if X holds one, and otherwise an array. Columns
            that X lacks hold NaN or, if the model takes counts, zeros.

        Warns
        -----
        UserWarning
            If columns are absent. It says how much the model relies on them.

        Raises
        ------
        ValueError
            If no name matches, a repeated name is ambiguous, X seems to name its taxa in another way, or the model
            takes windows.

        Examples
        --------
        >>> import rpe
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X, y).model_
        >>> other = X.iloc[:2, ::-1].assign(bottle=["a", "b"])
        >>> model.predict(model.align(other)).tolist()
        [0, 0]
        """
        from rpe._serving.aligning import align

        return align(self._contents, X)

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

        from rpe._sklearn.loaded import LoadedClassifier

        return FrozenEstimator(LoadedClassifier(self))

    def to_onnx(self) -> Any:
        """The model as an ``onnx.ModelProto`` of standard operators, to score without Python. It needs ``onnx``.

        The input "X" is float32, of shape (n_rows, n_features_in_) or, for windows, (n_rows, channels, time). The
        outputs are "label" and "probabilities". A row that `predict` would refuse gets NaN probabilities. The
        metadata "classes", "feature_names" and "metadata" are JSON.

        Raises
        ------
        ValueError
            If the model is not the self-tuning classifier's or an ensemble of LDA or QDA, or holds something else
            that cannot be exported. The message names it.
        """
        if find_spec("onnx") is None:
            raise ImportError("to_onnx needs the onnx package: pip install onnx")
        from rpe._io.onnx.model import export

        return export(self._contents)

    def save(self, path: str | os.PathLike[str], *, metadata: Any = None) -> None:
        """Write the model for `rpe.load`. An earlier file at `path` stays whole until the new one is.

        Parameters
        ----------
        path : str or path
        metadata : JSON, optional
            Comes back as ``model.metadata["user"]``. By default, what this model was loaded with.

        Raises
        ------
        ValueError
            If the model was fitted with ``keep_rows=False``, and a class has too few subjects to be hidden.
        """
        contents = self._contents
        if isinstance(contents.scorer, Mixture):
            contents.scorer.refuse_to_expose(contents.classes)
        if metadata is not None:
            contents = replace(contents, metadata=with_user(contents.metadata, metadata))
        container.write(path, codec.encode(contents))

    def __getstate__(self) -> State:
        return codec.encode(self._contents)

    def __setstate__(self, state: State) -> None:
        self._hold(codec.decode(state))
        self._contents.prepare()

    def _hold(self, contents: Contents) -> None:
        names = None
        if contents.stage.feature_names is not None:
            names = np.array(contents.stage.feature_names, object)
            names.flags.writeable = False
        object.__setattr__(self, "_contents", contents)
        object.__setattr__(self, "classes_", contents.classes)
        object.__setattr__(self, "feature_names_in_", names)
        object.__setattr__(self, "n_features_in_", contents.stage.n_features)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Model cannot be changed.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("A Model cannot be changed.")

    def __repr__(self) -> str:
        kind = self._contents.scorer.description
        return f"<rpe.Model: {kind}, {self.n_features_in_} features, {len(self.classes_)} classes>"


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
    model = Model.__new__(Model)
    try:
        model.__setstate__(container.read(path, max_bytes))
    except ValueError as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}. {error}") from error
    return model
