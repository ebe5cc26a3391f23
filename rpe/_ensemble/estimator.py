"""`RPEnsembleClassifier`."""

from typing import Any

import numpy as np

from rpe._ensemble.bases import BASES, Base, Foreign
from rpe._ensemble.fit import fit_ensemble, voted_rows
from rpe._ensemble.importances import ensemble_importances, rough_importances
from rpe._ensemble.members import ForeignMembers
from rpe._ensemble.model import Ensemble, vote_logits
from rpe._ensemble.projections import AxisProjections
from rpe._ensemble.settings import Settings
from rpe._fitted import Fitted, HeldOut
from rpe._inputs.table import Data, unit_scale
from rpe._preprocess.fit import StageSettings, through_stage
from rpe._scoring.identical import evened, identical_columns
from rpe._scoring.packs import by_member
from rpe._scoring.scorer import softmax
from rpe._serving.contents import contents_of
from rpe._sklearn import arguments
from rpe._sklearn.labels import for_class_numbers
from rpe._sklearn.projecting import ProjectingClassifier
from rpe._training.data import Training
from rpe._training.groups import Study
from rpe._training.runner import Runner
from rpe._uncertainty.guard import fit_guard


class RPEnsembleClassifier(ProjectingClassifier):
    """The random projection ensemble of Cannings and Samworth.

    Each of `n_estimators` blocks draws `n_candidates` projections to `n_components` dimensions, and keeps
    the one on which the base classifier makes the fewest errors. The members that are kept vote.

    Parameters
    ----------
    base : {"lda", "qda", "knn"} or scikit-learn classifier, default "qda"
        The named bases are compiled. Any other is fitted once for each candidate, which is far slower.
    n_components : int, default 5
        d, the projected dimension. Capped at the number of features.
    n_estimators : int, default 500
        B1, the number of blocks and so of members.
    n_candidates : int, default 50
        B2, the projections tried in each block.
    projection : {"haar", "gaussian", "axis"}, default "haar"
        Uniformly random orthonormal rows, independent N(0, 1 / p) entries, or d of the features.
    error_estimate : {"auto", "resubstitution", "loo", "split"}, default "auto"
        "auto" is resubstitution for LDA, leave-one-out for QDA and kNN, and splitting for any other base.
        After a split, the winner is fitted again on all of its block's rows.
    validation_fraction : float, default 0.5
        The share of a block's rows that "split" counts errors on.
    n_neighbors : int or sequence of int, optional
        The values of k that kNN chooses from. By default, the odd numbers to 25 that the data allow.
    subsample : float, default 0.8
        The share of each class that a block sees. It votes on the rest. 1.0 is the published algorithm.
    alpha : {"auto", "oob", "empirical"}, float or array of shape (n_classes,), default "auto"
        How vote shares become a prediction. "oob" fits class weights to the out-of-bag votes. "empirical" is
        the published estimate (see `estimate_alpha`). "auto" is "oob" if rows are left out. A float is the share
        of votes that ``classes_[0]`` needs, of two classes. An array gives each class's weight.
    voting : {"hard", "soft"}, default "hard"
        "soft" averages the members' probabilities.
    standardize : bool, default False
        Scale each feature to unit variance. Use it when features have different units.
    class_weight : "balanced" or dict, optional
        Weighs error counts, priors, neighbours' votes and alpha alike.
    n_refinements : int, default 0
        Rounds that redraw axis projections toward the features that won the round before.
    missing : {"auto", "fill", "refuse"}, default "auto"
        Whether the model fills gaps (NaN) from the other columns of the row. If the training data has no gaps, "auto"
        learns to do so from few rows and components, and "fill" in full. Infinity is always refused.
    n_jobs : int, optional
        The most threads to use. By default, every core that the process may use. A scikit-learn base runs on
        one core unless this is set, and then in that many processes.
    random_state : int, RandomState or Generator, optional
    verbose : int, default 0
        Above 0, show a progress bar.

    Attributes
    ----------
    model_ : rpe.Model
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only after a fit on a data frame.
    alpha_ : float or ndarray of shape (n_classes,)
        With two classes, the share of votes that ``classes_[0]`` needs. With more, weights that sum to 1.
    estimator_errors_ : ndarray of shape (n_estimators,)
        The error estimate that won each block. Selection makes it optimistic.
    oob_vote_shares_ : ndarray of shape (n_rows, n_classes)
        Each training row's votes from the blocks that left it out, or NaN if none did. Only if any were.
    oob_decision_function_ : ndarray of shape (n_rows, n_classes)
        Those votes as probabilities.
    oob_score_ : float
        Their accuracy. A repeated row counts once.

    Examples
    --------
    >>> import rpe
    >>> X, y = rpe.datasets.make_laplace(1200, random_state=0)
    >>> classifier = rpe.RPEnsembleClassifier(random_state=0).fit(X[:200], y[:200])
    >>> classifier.score(X[200:], y[200:]) > 0.85
    True
    """

    __module__ = "rpe"

    _deviation_: np.ndarray
    _importances_: np.ndarray

    def __init__(
        self,
        base: Any = "qda",
        *,
        n_components: int = 5,
        n_estimators: int = 500,
        n_candidates: int = 50,
        projection: str = "haar",
        error_estimate: str = "auto",
        validation_fraction: float = 0.5,
        n_neighbors: Any = None,
        subsample: float = 0.8,
        alpha: Any = "auto",
        voting: str = "hard",
        standardize: bool = False,
        class_weight: Any = None,
        n_refinements: int = 0,
        missing: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.base = base
        self.n_components = n_components
        self.n_estimators = n_estimators
        self.n_candidates = n_candidates
        self.projection = projection
        self.error_estimate = error_estimate
        self.validation_fraction = validation_fraction
        self.n_neighbors = n_neighbors
        self.subsample = subsample
        self.alpha = alpha
        self.voting = voting
        self.standardize = standardize
        self.class_weight = class_weight
        self.n_refinements = n_refinements
        self.missing = missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _alpha(self, n_classes: int) -> Any:
        if isinstance(self.alpha, str):
            if self.alpha == "oob" and self.subsample == 1:
                raise ValueError("alpha='oob' needs rows that blocks leave out, so subsample must be below 1.")
            return arguments.choice("alpha", self.alpha, ("auto", "oob", "empirical"))
        if arguments.is_number(self.alpha) and n_classes == 2 and 0 <= self.alpha <= 1:
            return np.array([1 - self.alpha, self.alpha], float)
        weights = np.asarray(self.alpha)
        if (
            weights.shape != (n_classes,)
            or weights.dtype.kind not in "iuf"
            or not ((weights > 0) & (weights < np.inf)).all()
        ):
            threshold = "a number from 0 to 1, " if n_classes == 2 else ""
            wanted = f"'auto', 'oob', 'empirical', {threshold}or a positive weight for each of the {n_classes} classes"
            arguments.refuse("alpha", self.alpha, wanted)
        weights = weights.astype(float) * unit_scale(weights.astype(float))  # so that their sum is finite
        return weights / weights.sum()

    def _ks(self) -> tuple[int, ...] | None:
        if self.n_neighbors is None:
            return None
        values = list(self.n_neighbors) if np.iterable(self.n_neighbors) else [self.n_neighbors]
        return tuple(arguments.integer("n_neighbors", k) for k in values or [self.n_neighbors])

    def _base(self) -> Base:
        if isinstance(self.base, str) and self.base in BASES:
            return BASES[self.base]
        if not arguments.is_sklearn_classifier(self.base):
            names = ", ".join(map(repr, BASES))
            arguments.refuse("base", self.base, f"{names} or an instance of a scikit-learn classifier")
        return Foreign(for_class_numbers(self.base, self.classes_))

    def _settings(self, data: Training) -> Settings:
        base = self._base()
        estimate = arguments.choice("error_estimate", self.error_estimate, ("auto", "resubstitution", "loo", "split"))
        settings = Settings(
            base=base,
            d=min(arguments.integer("n_components", self.n_components), data.X.shape[1]),
            n_blocks=arguments.integer("n_estimators", self.n_estimators),
            n_candidates=arguments.integer("n_candidates", self.n_candidates),
            projection=arguments.choice("projection", self.projection, ("haar", "gaussian", "axis")),
            error_estimate=estimate if estimate != "auto" else base.default_estimate,
            validation_fraction=arguments.fraction("validation_fraction", self.validation_fraction, whole=False),
            ks=self._ks(),
            subsample=arguments.fraction("subsample", self.subsample, whole=True),
            alpha=self._alpha(data.n_classes),
            soft=arguments.choice("voting", self.voting, ("hard", "soft")) == "soft",
            standardize=arguments.flag("standardize", self.standardize),
            n_refinements=arguments.integer("n_refinements", self.n_refinements, 0),
        )
        if settings.base.uses_neighbors and estimate == "resubstitution":
            raise ValueError("Under resubstitution each row is its own neighbour. For kNN use 'loo' or 'split'.")
        if settings.n_refinements and settings.projection != "axis":
            raise ValueError("n_refinements redraws features, so it needs projection='axis'.")
        if settings.soft and not base.compiled and not hasattr(self.base, "predict_proba"):
            raise ValueError(f"voting='soft' needs predict_proba, which {self.base!r} does not have.")
        return settings

    def _study(self, X: Data, y: np.ndarray, groups: np.ndarray | None) -> Study:
        published = groups is None and arguments.is_number(self.subsample) and self.subsample == 1
        return Study(X, y, None) if published else super()._study(X, y, groups)

    def _too_few_rows(self, data: Training) -> int:
        return max(2, min(self.n_components, data.X.shape[1]))

    def _fit(self, data: Training, stage: StageSettings, runner: Runner) -> Fitted:
        staged = through_stage(data, stage, runner.n_threads)
        data, settings = staged.data, self._settings(staged.data)
        mixes_units = settings.projection != "axis" or settings.base.uses_neighbors
        if mixes_units and not settings.standardize:
            self._warn_of_units(data, "Pass standardize=True.")
        ensemble, errors, out_of_bag, _ = fit_ensemble(data, settings, arguments.seed(self.random_state), runner)
        self.alpha_ = float(ensemble.alpha[1]) if data.n_classes == 2 else ensemble.alpha.copy()
        self.estimator_errors_, self._deviation_ = errors, data.columns.deviation.copy()
        self._identical_ = identical_columns(data.X)
        if not settings.base.compiled:
            self._importances_ = ensemble_importances(ensemble, data.columns.deviation, data.counts, data)
        held_out = None
        if out_of_bag is not None:
            shares, y, _ = voted_rows(out_of_bag, data)
            right = vote_logits(shares, ensemble.alpha, ensemble.sharpness).argmax(axis=1) == y
            held_out = HeldOut(out_of_bag, float(right.mean()))
        if staged.imputer is None:
            reliance = None
        elif settings.base.compiled and stage.missing == "auto" and data.X is data.with_gaps:  # no gap was seen
            reliance = rough_importances(ensemble, self._deviation_, data.counts)
        else:
            reliance = self._importances(ensemble, data.counts)
        return Fitted(ensemble, held_out, staged.steps(reliance, runner.n_threads), guard=fit_guard(data))

    def _keep_held_out(self, scores: np.ndarray) -> None:
        self.oob_vote_shares_ = scores

    @property
    def _ensemble(self) -> Ensemble:
        return self._scorer(Ensemble)

    @property
    def oob_decision_function_(self) -> np.ndarray:
        """Each training row's probabilities from the blocks that left it out, or NaN if none did."""
        ensemble = self._ensemble
        return softmax(vote_logits(self.oob_vote_shares_, ensemble.alpha, ensemble.sharpness))

    def vote_shares(self, X: Any) -> np.ndarray:
        """The share of members that vote for each class, as an array of shape (n_rows, n_classes)."""
        X, ensemble, n_jobs = self._read(X), self._ensemble, self._threads()
        contents = contents_of(self.model_)
        return contents.map(X, lambda rows: ensemble.shares(rows.values, n_jobs), self.classes_.shape, n_jobs)

    @property
    def projections_(self) -> np.ndarray:
        """The members' projections, of shape (n_estimators, d, n_features), built on each access.

        With ``standardize=True`` they apply to the standardised features.
        """
        ensemble = self._ensemble
        if not isinstance(ensemble.projections, AxisProjections):
            return by_member(ensemble.projections.array, ensemble.n_members).astype(float)
        matrices = np.zeros((ensemble.n_members, ensemble.projections.d, ensemble.n_features))
        np.put_along_axis(matrices, self.selected_features_[:, :, None], 1, axis=2)
        return matrices

    @property
    def selected_features_(self) -> np.ndarray:
        """The columns that each member uses, of shape (n_estimators, d). Only for axis projections."""
        if not isinstance(self._ensemble.projections, AxisProjections):
            raise AttributeError("selected_features_ exists only with projection='axis'.")
        return np.array(by_member(self._ensemble.projections.array, self._ensemble.n_members))

    @property
    def feature_importances_(self) -> np.ndarray:
        """The mean squared effect on the log odds of one standard deviation of each feature, scaled to sum to 1."""
        return self._importances(self._ensemble, np.bincount(self._labels_))

    def _importances(self, ensemble: Ensemble, counts: np.ndarray) -> np.ndarray:
        if isinstance(ensemble.members, ForeignMembers):
            importances = self._importances_.copy()
        else:
            importances = ensemble_importances(ensemble, self._deviation_, counts)
        return evened(importances, self._identical_)
