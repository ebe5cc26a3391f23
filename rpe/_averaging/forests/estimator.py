"""The three forests of Biau, Devroye and Lugosi."""

import math
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from rpe._averaging.forests.fit import fit_forest, plan_trees
from rpe._averaging.forests.model import Forest
from rpe._fitted import Fitted
from rpe._inputs.table import Data
from rpe._preprocess.fit import StageSettings
from rpe._scoring.fields import State
from rpe._sklearn import arguments
from rpe._sklearn.base import Classifier, GroupAwareClassifier
from rpe._training.data import Training
from rpe._training.runner import Runner


class RandomCutForest(GroupAwareClassifier):
    """A forest whose cuts do not look at the labels."""

    _cut_rule: ClassVar[str]
    _rows_: Data  # for `local_weights`, until it is pickled

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        n_cuts: int | str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_cuts = n_cuts
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, data: Training, stage: StageSettings, runner: Runner) -> Fitted:
        n_trees = arguments.integer("n_estimators", self.n_estimators)
        n_cuts = (
            0 if arguments.is_word(self.n_cuts, "auto") else arguments.integer("n_cuts, unless 'auto',", self.n_cuts)
        )
        trees = plan_trees(data, self._cut_rule, arguments.seed(self.random_state), n_cuts=n_cuts)
        forest, self.n_cuts_ = fit_forest(trees, n_trees, runner)
        self._rows_ = data.X.copy()
        return Fitted(forest)

    def __getstate__(self) -> State:
        """It leaves out the rows. Their leaves would be no safer, since a row lies where all its leaves meet."""
        return {name: value for name, value in super().__getstate__().items() if name != "_rows_"}

    def local_weights(self, X: Any, *, training_rows: Any = None) -> Any:
        """Stone's weights: how much each training row counts toward each row of X.

        A tree spreads one unit evenly over the training rows in the query's leaf, and the trees whose leaf is not
        empty are averaged. The weights give the leaves' mean class shares, where `predict_proba` gives the share
        of leaves that each class wins.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
        training_rows : likewise, optional
            The X of `fit`. A forest that was pickled or copied needs it, since a pickle holds no rows.

        Returns
        -------
        scipy.sparse.csr_array of shape (n_rows, n_training_rows)
            Each row sums to 1.
        """
        forest, n_jobs = self._scorer(Forest), self._threads()
        if training_rows is None and not hasattr(self, "_rows_"):
            raise ValueError("A pickled or copied forest holds no training rows. Pass them as training_rows.")

        def membership(rows: Data) -> Any:
            leaves = forest.leaves(rows, n_jobs).ravel()
            starts = np.arange(0, len(leaves) + 1, forest.n_members)
            return sparse.csr_array((np.ones(len(leaves)), leaves, starts), (rows.shape[0], len(forest.nodes)))

        leaves = (
            membership(self._rows_)
            if training_rows is None
            else self._stack_sparse(training_rows, membership, len(forest.nodes), 1024)
        )
        by_leaf = _rows_to_one(leaves.T.tocsr())
        n = by_leaf.shape[1]

        def weights(rows: Data) -> Any:
            totals = membership(rows) @ by_leaf
            if (abstained := np.diff(totals.indptr) == 0).any():
                totals = totals + sparse.csr_array(abstained[:, None]) @ sparse.csr_array(np.ones((1, n)))
            return _rows_to_one(totals)

        return self._stack_sparse(X, weights, n, 1024)


def _rows_to_one(matrix: Any) -> Any:
    matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
    return matrix


class PurelyRandomForestClassifier(RandomCutForest):
    """The majority vote of trees cut at random: a random leaf, a random feature, a random point of that side.

    The first cell is the training data's bounding box. A leaf votes for its majority, and an empty one abstains.

    Parameters
    ----------
    n_estimators : int, default 500
    n_cuts : int or "auto", default "auto"
        The cuts in each tree. "auto" chooses by leave-one-out, from sqrt(n) to 8 n / log n.
    n_jobs, random_state, verbose
        As in `RPEnsembleClassifier`.

    Attributes
    ----------
    n_cuts_ : int
    model_, classes_, n_features_in_, feature_names_in_
        As in `RPEnsembleClassifier`.

    Examples
    --------
    >>> import rpe
    >>> X, y = [[x] for x in range(10)], [0] * 5 + [1] * 5
    >>> rpe.PurelyRandomForestClassifier(random_state=0).fit(X, y).predict([[1], [8]]).tolist()
    [0, 1]
    """

    __module__ = "rpe"
    _cut_rule = "purely_random"


class ScaleInvariantForestClassifier(RandomCutForest):
    """A `PurelyRandomForestClassifier` that cuts at a random training row of the cell.

    No increasing transform of a feature changes its predictions. The arguments and attributes are the same.

    Examples
    --------
    >>> import rpe
    >>> X, y = [[2**x] for x in range(10)], [0] * 5 + [1] * 5
    >>> rpe.ScaleInvariantForestClassifier(random_state=0).fit(X, y).predict([[2], [2**8]]).tolist()
    [0, 1]
    """

    __module__ = "rpe"
    _cut_rule = "scale_invariant"


class BreimanForestClassifier(Classifier):
    """The majority vote of trees cut greedily until each cell is pure or holds identical rows.

    Among `max_features` random features, a cell takes the cut that lowers the misclassification count most. Equal
    counts, as when no cut lowers it, are settled by the Gini impurity. More features are drawn only if none can cut.

    Parameters
    ----------
    n_estimators : int, default 500
    max_features : {"sqrt", "log2"}, int, float or None, default "sqrt"
        A float is a share of the features, and None is all of them.
    bootstrap : bool, default True
        Grow each tree on n rows drawn with replacement.
    n_jobs, random_state, verbose
        As in `RPEnsembleClassifier`.

    Attributes
    ----------
    model_, classes_, n_features_in_, feature_names_in_
        As in `RPEnsembleClassifier`.

    Examples
    --------
    >>> import rpe
    >>> X, y = [[x] for x in range(10)], [0] * 5 + [1] * 5
    >>> rpe.BreimanForestClassifier(random_state=0).fit(X, y).predict([[1], [8]]).tolist()
    [0, 1]
    """

    __module__ = "rpe"

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        max_features: Any = "sqrt",
        bootstrap: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _count_features(self, p: int) -> int:
        wanted = self.max_features
        if wanted is None:
            return p
        if isinstance(wanted, str):
            root = arguments.choice("max_features", wanted, ("sqrt", "log2")) == "sqrt"
            return math.isqrt(p) if root else max(1, p.bit_length() - 1)
        if arguments.is_integer(wanted):
            return min(p, arguments.integer("max_features", wanted))
        return max(1, int(arguments.fraction("max_features", wanted, whole=True) * p))

    def _fit(self, data: Training, stage: StageSettings, runner: Runner) -> Fitted:
        n_trees = arguments.integer("n_estimators", self.n_estimators)
        max_features, bootstrap = self._count_features(data.X.shape[1]), arguments.flag("bootstrap", self.bootstrap)
        seed = arguments.seed(self.random_state)
        trees = plan_trees(data, "breiman", seed, max_features=max_features, bootstrap=bootstrap)
        return Fitted(fit_forest(trees, n_trees, runner)[0])
