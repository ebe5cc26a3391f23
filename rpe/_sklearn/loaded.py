"""What `Model.as_estimator` wraps a model in."""

from operator import methodcaller
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from rpe._serving.contents import contents_of
from rpe._sklearn.predictor import Predictor


class LoadedClassifier(Predictor):
    """A fitted scikit-learn classifier that has nothing but a model."""

    n_jobs = None

    def __init__(self, model: Any) -> None:
        self.model = self.model_ = model
        self.classes_, self.n_features_in_ = model.classes_.copy(), model.n_features_in_
        if model.feature_names_in_ is not None:
            self.feature_names_in_ = np.array(model.feature_names_in_)

    def fit(self, X: Any, y: Any) -> Self:
        """Leaves it as it is. scikit-learn counts only what has this method as an estimator."""
        return self

    @available_if(lambda self: contents_of(self.model).scorer.gives_logits)
    def decision_function(self, X: Any) -> np.ndarray:
        return self._decision_function(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = contents_of(self.model).stage.fills
        return tags

    def __reduce__(self) -> tuple[Any, ...]:
        """By a public name, as every other pickle of rpe is."""
        return getattr, (_Frozen(self.model), "estimator")


class _Frozen:
    """Unpickles as model.as_estimator()."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def __reduce__(self) -> tuple[Any, ...]:
        return methodcaller("as_estimator"), (self.model,)
