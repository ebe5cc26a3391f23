"""The three neighbour rules of Biau, Devroye and Lugosi."""

from typing import Any

import numpy as np

from rpe._averaging.neighbors import fit as neighbors
from rpe._averaging.neighbors.model import Neighbors
from rpe._fitted import Fitted
from rpe._inputs.table import CHUNK_VALUES
from rpe._preprocess.fit import StageSettings
from rpe._sklearn import arguments
from rpe._sklearn.base import Classifier, GroupAwareClassifier
from rpe._training.data import Training
from rpe._training.runner import Runner

#: A query can cost the square of the rows, so beyond this many the rule is refused rather than left to seem to hang.
MOST_LAYERED_ROWS = 50_000
SCALING_ADVICE = "Put a StandardScaler before this classifier."


class NeighborClassifier(Classifier):
    def local_weights(self, X: Any) -> Any:
        """Stone's weights: how much each training row counts toward each row of X.

        Summed over each class's rows, they are `predict_proba`.

        Returns
        -------
        scipy.sparse.csr_array of shape (n_rows, n_training_rows)
            Each row sums to 1.
        """
        scorer, n_jobs = self._scorer(Neighbors), self._threads()
        n = len(scorer.labels)
        return self._stack_sparse(X, lambda rows: scorer.row_weights(rows, n_jobs), n, max(1, CHUNK_VALUES // n))


class PerturbedNeighborClassifier(NeighborClassifier, GroupAwareClassifier):
    """The exact average of the perturbed nearest neighbour rule.

    That rule draws U_i uniformly from 0 to m for the i-th nearest row, and takes the row with the least max(i, U_i).
    About sqrt(m) neighbours carry the weight. Equidistant ones share theirs.

    Parameters
    ----------
    m : float or "auto", default "auto"
        "auto" chooses by leave-one-out, from n ** 0.1 to 8 n / log n.
    n_jobs, verbose
        As in `RPEnsembleClassifier`.

    Attributes
    ----------
    m_ : float
    model_, classes_, n_features_in_, feature_names_in_
        As in `RPEnsembleClassifier`.

    Examples
    --------
    >>> import rpe
    >>> rule = rpe.PerturbedNeighborClassifier(m=10.5).fit([[x] for x in range(30)], [0, 1] * 15)
    >>> rule.local_weights([[0]]).toarray()[0, :4].round(5).tolist()
    [0.32919, 0.29291, 0.21193, 0.11413]
    """

    __module__ = "rpe"

    def __init__(self, m: float | str = "auto", *, n_jobs: int | None = None, verbose: int = 0) -> None:
        self.m = m
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, data: Training, stage: StageSettings, runner: Runner) -> Fitted:
        m: Any = self.m
        if arguments.is_word(m, "auto"):
            choices = neighbors.perturbed_choices(len(data.y))
            m = neighbors.choose_parameter(data, neighbors.perturbed_weights, choices, runner)
        elif not (arguments.is_number(m) and 0 < m < np.inf):
            arguments.refuse("m", m, "'auto' or a finite number above 0")
        self._warn_of_units(data, SCALING_ADVICE)
        self.m_ = float(m)
        return Fitted(neighbors.fit_neighbors(data, neighbors.perturbed_weights(self.m_, len(data.y))))


class BaggedNeighborClassifier(NeighborClassifier, GroupAwareClassifier):
    """The exact average of 1-NN over samples in which each row is present with probability q.

    About 1 / q neighbours carry the weight. Equidistant ones share theirs.

    Parameters
    ----------
    q : float or "auto", default "auto"
        "auto" chooses by leave-one-out, from n ** -0.7 to 1.5 n ** -0.1.
    n_jobs, verbose
        As in `RPEnsembleClassifier`.

    Attributes
    ----------
    q_ : float
    model_, classes_, n_features_in_, feature_names_in_
        As in `RPEnsembleClassifier`.

    Examples
    --------
    >>> import rpe
    >>> rule = rpe.BaggedNeighborClassifier(q=0.5).fit([[x] for x in range(30)], [0, 1] * 15)
    >>> rule.local_weights([[0]]).toarray()[0, :3].round(3).tolist()
    [0.5, 0.25, 0.125]
    """

    __module__ = "rpe"

    def __init__(self, q: float | str = "auto", *, n_jobs: int | None = None, verbose: int = 0) -> None:
        self.q = q
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, data: Training, stage: StageSettings, runner: Runner) -> Fitted:
        if arguments.is_word(self.q, "auto"):
            choices = neighbors.bagged_choices(len(data.y))
            q = neighbors.choose_parameter(data, neighbors.bagged_weights, choices, runner)
        else:
            q = arguments.fraction("q, unless 'auto',", self.q, whole=True)
        self._warn_of_units(data, SCALING_ADVICE)
        self.q_ = q
        return Fitted(neighbors.fit_neighbors(data, neighbors.bagged_weights(q, len(data.y))))


class LayeredNeighborClassifier(NeighborClassifier):
    """The vote among layered nearest neighbours: the rows whose box with the query holds no other row.

    The box is closed, and copies of one row do not block each other. With many features nearly every row is such
    a neighbour, so the rule suits few. A query costs up to n ** 2 comparisons, and n may be 50,000 at most.

    Parameters
    ----------
    n_jobs
        As in `RPEnsembleClassifier`.

    Attributes
    ----------
    model_, classes_, n_features_in_, feature_names_in_
        As in `RPEnsembleClassifier`.

    Examples
    --------
    >>> import rpe
    >>> rule = rpe.LayeredNeighborClassifier().fit([[x] for x in range(6)], [0, 0, 0, 1, 1, 1])
    >>> rule.local_weights([[2.1]]).toarray().tolist()
    [[0.0, 0.0, 0.5, 0.5, 0.0, 0.0]]
    """

    __module__ = "rpe"

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _fit(self, data: Training, stage: StageSettings, runner: Runner) -> Fitted:
        if len(data.y) > MOST_LAYERED_ROWS:
            raise ValueError(
                f"X has {len(data.y):,} rows, and the layered rule takes {MOST_LAYERED_ROWS:,} at most, since a query "
                "can cost their square. Fit on a sample, or use BreimanForestClassifier."
            )
        return Fitted(neighbors.fit_neighbors(data, None))
