"""`AutoRPEnsembleClassifier`."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rpe._auto.fit import fit_auto
from rpe._auto.model import Mixture
from rpe._auto.settings import AutoSettings
from rpe._fitted import Fitted
from rpe._inputs.index import refuse_other_order
from rpe._preprocess.fit import StageSettings
from rpe._preprocess.windows.fit import refuse_column_settings
from rpe._scoring.explanation import widen
from rpe._serving.assessing import Assessment
from rpe._serving.contents import contents_of
from rpe._serving.drifting import Drift
from rpe._serving.readable import open_leniently
from rpe._sklearn import arguments
from rpe._sklearn.projecting import ProjectingClassifier
from rpe._training.data import Training
from rpe._training.runner import Runner

NOT_WITH_COUNTS = (
    "max_features cannot go with counts=True: a proportion needs its row's total, and so every column. Normalise the "
    "counts as the panel's own assay will, such as by reference genes, and pass counts=False."
)


class AutoRPEnsembleClassifier(ProjectingClassifier):
    """A weighted sum of simple classifiers, each fitted to a view of the data. It has nothing to tune.

    The weights come from the members' held-out scores. On average, kernel ridge regressions hold about 89 % of the
    weight, and random projection ensembles about 10 %.

    X is a table, or windows: an array or xarray of (rows, channels, time) whose short rows end in NaN, or a list of
    (channels, time) arrays. The features that are counted and named are then the channels.

    Parameters
    ----------
    ordered : "auto" or bool, default "auto"
        Whether neighbouring columns are neighbours in time or wavelength. If so, random convolutions and smoothed
        derivatives join the mix. "auto" judges from X, and takes windows as ordered.
    counts : bool, default False
        Whether X holds sequencing counts, or their proportions. The model then depends only on each row's proportions.
        Deep rows are rarefied, so that the depth of sequencing is not learnt. Negative values are refused.
    max_features : int, optional
        Use at most this many columns: a panel, which `get_support` gives. The estimator still takes the whole table,
        but ``model_``, and the file that `save` writes, take the panel's columns alone. The held-out scores, the
        probabilities, the prediction sets and typicality allow for the choosing. The chosen columns are never treated
        as ordered. It cannot go with `counts`, or with windows.
    missing : {"auto", "fill", "refuse"}, default "auto"
        Whether the model fills gaps (NaN) from the other columns of the row. If the training data has no gaps, "auto"
        learns to do so from few rows and components, and "fill" in full. Infinity is always refused.
    keep_rows : bool, default False
        By default the model holds no training row, and `save` refuses it if a class has fewer than three subjects,
        since they cannot be hidden. It is still derived from the rows, and is not anonymous. True stores the rows and
        their labels in the model, which is slightly more accurate.
    class_weight, n_jobs, random_state, verbose
        As in `RPEnsembleClassifier`.

    Attributes
    ----------
    ensembles_ : list of dict
        The members in the model, heaviest first, each with its "name", the "view" of the data that it sees, its
        "weight" (these sum to 1) and its own "oob_error". Empty if none does better than the class shares. In a
        panel each "oob_error" is NaN, since the choice of the columns would flatter it.
    oob_decision_function_ : ndarray of shape (n_rows, n_classes)
        Each training row's probabilities from members and weights that were fitted without its group. With
        `batches`, from a fit to other batches, if they hold enough. With `max_features`, from a panel chosen without
        its fold.
    oob_score_ : float
        Their accuracy. A repeated row counts once.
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
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True, "batches": True}

    _takes_windows = True
    ensembles_: list[dict[str, Any]]
    _importances_: np.ndarray  # unless the model has the rows to work them out from

    def __init__(
        self,
        *,
        ordered: str | bool = "auto",
        counts: bool = False,
        max_features: int | None = None,
        missing: str = "auto",
        keep_rows: bool = False,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.ordered = ordered
        self.counts = counts
        self.max_features = max_features
        self.missing = missing
        self.keep_rows = keep_rows
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, *, groups: Any = None, batches: Any = None) -> Self:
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
        batches : array of shape (n_rows,), optional
            Each row's study, site or instrument, as labels of any type. The model then learns only from differences
            within a batch, and is judged on batches that it has not seen, which takes up to two more fits. It refuses
            to score until it is adapted to a batch: see `Model.adapt`.
        """
        return self._fit_table(X, y, groups, batches)

    def _counts(self) -> bool:
        return arguments.flag("counts", self.counts)

    def _panel_size(self, data: Training, counts: bool) -> int | None:
        if self.max_features is None:
            return None
        size = arguments.integer("max_features, unless None,", self.max_features)
        if data.layout is not None:
            refuse_column_settings(max_features=True)
        if counts:
            raise ValueError(NOT_WITH_COUNTS)
        return size if size < data.X.shape[1] else None

    def _settings(self, data: Training, stage: StageSettings) -> AutoSettings:
        panel_size, judge = self._panel_size(data, stage.counts), arguments.is_word(self.ordered, "auto")
        ordered = None if judge else arguments.flag("ordered, unless 'auto',", self.ordered)
        return AutoSettings(
            stage=stage,
            ordered=ordered if panel_size is None else False,
            keep_rows=arguments.flag("keep_rows", self.keep_rows),
            panel_size=panel_size,
            seed=arguments.seed(self.random_state),
        )

    def _fit(self, data: Training, stage: StageSettings, runner: Runner) -> Fitted:
        fitted = fit_auto(data, self._settings(data, stage), runner)
        self.ensembles_ = list(fitted.report)
        if fitted.importances is not None:
            self._importances_ = fitted.importances
        return fitted

    def _keep_held_out(self, scores: np.ndarray) -> None:
        self.oob_decision_function_ = scores

    def get_support(self, indices: bool = False) -> np.ndarray:
        """The columns that ``model_`` takes: the panel or, without `max_features`, all.

        Parameters
        ----------
        indices : bool, default False
            Whether to give their positions, in order, and not a mask.

        Examples
        --------
        >>> import numpy as np, rpe
        >>> X, y = np.random.default_rng(0).normal(size=(40, 100)), np.arange(40) % 2
        >>> X[y == 1, 7] += 3
        >>> rpe.AutoRPEnsembleClassifier(max_features=1).fit(X, y).get_support(indices=True).tolist()
        [7]
        """
        check_is_fitted(self, "model_")
        mask = widen(np.ones(self.model_.n_features_in_), self._panel_, self.n_features_in_) > 0
        return np.flatnonzero(mask) if indices else mask

    def predict_set(self, X: Any, *, coverage: float = 0.9) -> np.ndarray:
        """For each row of X, a mask of the ``classes_`` that cannot be ruled out. See `Model.predict_set`."""
        X = self._read(X)
        return self.model_.predict_set(X, coverage=coverage, n_jobs=self._threads())

    def typicality(self, X: Any) -> np.ndarray:
        """For each row of X, the p-value of "this row is like the training rows". See `Model.typicality`."""
        X = self._read(X)
        return self.model_.typicality(X, n_jobs=self._threads())

    def assess(self, X: Any, *, coverage: float = 0.9) -> Assessment:
        """Each row's label, probabilities, set, typicality and status. See `Model.assess`."""
        X = self._read(open_leniently(self._whole_stage(), X))
        return self.model_.assess(X, coverage=coverage, n_jobs=self._threads())

    def drift(self, X: Any, *, groups: Any = None) -> Drift:
        """Whether the rows of X come from the training rows' population. See `Model.drift`."""
        refuse_other_order(X, groups=groups)
        table = self._read(open_leniently(self._whole_stage(), X))
        found = self.model_.drift(table, groups=groups)
        if self._panel_ is None or self.model_.feature_names_in_ is not None:
            return found
        return Drift(found.p_value, found.columns | {"feature": self._panel_[found.columns["feature"]].tolist()})

    @property
    def feature_importances_(self) -> np.ndarray:
        """How far each feature's contributions in `explain` push training rows toward their classes. They sum to 1.

        For windows they are (channels, time), at the median length of the training windows.
        """
        check_is_fitted(self, "model_")
        importances = widen(self._importances(), self._panel_, self.n_features_in_)
        resampler = contents_of(self.model_).stage.resampler
        return importances if resampler is None else resampler.onto_steps(importances, resampler.layout.length)

    def _importances(self) -> np.ndarray:
        return (self._importances_ if hasattr(self, "_importances_") else self._scorer(Mixture).importances).copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        counts = isinstance(self.counts, bool | np.bool_) and bool(self.counts)
        # The benchmark behind `poor_score` has two columns, of which proportions leave one.
        tags.input_tags.positive_only = tags.classifier_tags.poor_score = counts
        return tags
