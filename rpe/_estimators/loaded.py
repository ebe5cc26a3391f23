"""What `Model.as_estimator` wraps a model in."""

from operator import methodcaller
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from rpe._estimators.base import Classifier
from rpe._model import Model


class LoadedClassifier(Classifier):
    """A fitted scikit-learn classifier that has nothing but a model."""

    n_jobs = None

    def __init__(self, model: Model) -> None:
        self.model = self.model_ = model
        self.classes_, self.n_features_in_ = model.classes_.copy(), model.n_features_in_
        if model.feature_names_in_ is not None:
            self.feature_names_in_ = np.array(model.feature_names_in_)

    @available_if(lambda self: self.model._contents.scorer.gives_logits)
    def decision_function(self, X: Any) -> np.ndarray:
        return self._decision_function(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.model._contents.filler is not None
        return tags

    def __reduce__(self) -> tuple[Any, ...]:
        """By a public name, as every other pickle of rpe is."""
        return getattr, (_Frozen(self.model), "estimator")


class _Frozen:
    """Unpickles as model.as_estimator()."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __reduce__(self) -> tuple[Any, ...]:
        return methodcaller("as_estimator"), (self.model,)
