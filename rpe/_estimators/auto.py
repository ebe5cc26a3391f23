"""`AutoRPEnsembleClassifier`."""

from typing import Any

import numpy as np

from rpe._estimators import arguments
from rpe._estimators.base import Classifier
from rpe._fit.data import Training
from rpe._fit.mixture.fit import fit_mixture
from rpe._fit.mixture.importances import mixture_importances
from rpe._fit.runner import Runner
from rpe._models.mixture.mixture import Mixture
from rpe._models.mixture.summary import Summary
from rpe._models.scorer import Scorer


class AutoRPEnsembleClassifier(Classifier):
    """A mix of many random projection ensembles, weighted by their out-of-bag votes. It has nothing to tune.

    The ensembles differ in base, projection, dimension and scaling of the data. Some are infinite ensembles in
    closed form: kernel discriminants.

    Parameters
    ----------
    class_weight, n_jobs, random_state, verbose
        As in `RPEnsembleClassifier`.

    Attributes
    ----------
    ensembles_ : list of dict
        The ensembles in the model, heaviest first, each with its "name", the "view" of the data that it sees, its
        "weight" (these sum to 1) and its own "oob_error". Empty if none does better than the class shares.
    oob_score_ : float
        The accuracy on training rows, each judged by members and weights that were fitted without it.
    model_, classes_, n_features_in_, feature_names_in_
        As in `RPEnsembleClassifier`.

    Examples
    --------
    >>> import rpe
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    True
    """

    __module__ = "rpe"

    _summary_: Summary

    def __init__(
        self, *, class_weight: Any = None, n_jobs: int | None = None, random_state: Any = None, verbose: int = 0
    ) -> None:
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, data: Training, runner: Runner) -> tuple[Scorer, dict[str, Any]]:
        fitted = fit_mixture(data, arguments.seed(self.random_state), runner)
        return fitted.mixture, {
            "ensembles_": fitted.report,
            "oob_score_": float((fitted.held_out.argmax(axis=1) == data.y).mean()),
            "_summary_": fitted.summary,
        }

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of ``classes_[1]`` or, with more than two classes, each one's logit."""
        return self._decision_function(X)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The importances of `ensembles_`, as `RPEnsembleClassifier` defines them, mixed by their weights."""
        return mixture_importances(self._scorer(Mixture), self._summary_)
