"""`AveragedClassifier`."""

from typing import Any

from sklearn.utils import get_tags

from rpe._averaging.averaged.fit import fit_averaged
from rpe._fitted import Fitted
from rpe._inputs.warning import warn
from rpe._preprocess.fit import StageSettings
from rpe._sklearn import arguments
from rpe._sklearn.base import Classifier
from rpe._sklearn.labels import for_class_numbers
from rpe._training.data import Training
from rpe._training.runner import Runner


class AveragedClassifier(Classifier):
    """The majority vote of copies of a randomised classifier, each with its own seed and sample of the rows.

    A copy whose sample has one class votes for it. One whose sample is empty, or too small to fit, is dropped.
    `save` cannot store scikit-learn objects, so use pickle.

    Parameters
    ----------
    estimator : scikit-learn classifier
        Every ``random_state`` in it is set anew for each copy. Copies see arrays and class numbers.
    n_estimators : int, default 100
    q : float, default 1.0
        The probability that a row is in a copy's sample.
    n_jobs : int, optional
        The number of processes that fit the copies. By default this one does.
    random_state, verbose
        As in `RPEnsembleClassifier`.

    Attributes
    ----------
    estimators_ : list of classifiers
    model_, classes_, n_features_in_, feature_names_in_
        As in `RPEnsembleClassifier`.

    Examples
    --------
    >>> import rpe
    >>> from sklearn.tree import ExtraTreeClassifier
    >>> X, y = [[x] for x in range(10)], [0] * 5 + [1] * 5
    >>> rpe.AveragedClassifier(ExtraTreeClassifier(), q=0.5, random_state=0).fit(X, y).predict([[1], [8]]).tolist()
    [0, 1]
    """

    __module__ = "rpe"

    def __init__(
        self,
        estimator: Any,
        *,
        n_estimators: int = 100,
        q: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.q = q
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, data: Training, stage: StageSettings, runner: Runner) -> Fitted:
        if not arguments.is_sklearn_classifier(self.estimator):
            arguments.refuse("estimator", self.estimator, "an instance of a scikit-learn classifier")
        n_members, q = arguments.integer("n_estimators", self.n_estimators), arguments.fraction("q", self.q, whole=True)
        estimator = for_class_numbers(self.estimator, self.classes_)
        averaged = fit_averaged(data, estimator, n_members, q, arguments.seed(self.random_state), runner)
        if 2 * len(averaged.estimators) < n_members:
            warn(f"Only {len(averaged.estimators)} of {n_members} copies could be fitted on their samples. Raise q.")
        self.estimators_ = list(averaged.estimators)
        return Fitted(averaged)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if arguments.is_sklearn_classifier(self.estimator):
            tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags
