"""`rpe.Explanation`, and what every kind of model needs to make one."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each feature's signed contribution to the scores of some rows, as `Model.explain` returns it.

    For each row, `base_values` plus the sum of `values` over the features is ``decision_function``. The fields are
    those of ``shap.Explanation``: ``shap.Explanation(**vars(explanation))`` goes into shap's plots. Its ``scatter``
    and ``heatmap`` need names, so if the model has none, give some:
    ``shap.Explanation(**vars(explanation) | {"feature_names": names})``.

    For windows, (n_channels, n_steps) takes the place of n_features, and the names are those of the channels. Beyond
    the end of a short window, `values` are 0 and `data` is NaN.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_features) or (n_rows, n_features, n_classes)
        With two classes, contributions to the log odds of ``classes_[1]``. With more, to each class's logit.
    base_values : ndarray of shape (n_rows,) or (n_rows, n_classes)
        The score of the mean training row, which the contributions are measured from. If important features are
        missing from a row, its base value moves toward the class prior.
    data : ndarray of shape (n_rows, n_features)
        The rows, with NaN in their gaps.
    feature_names : list of str or None

    Examples
    --------
    >>> import numpy as np, rpe
    >>> X, y = rpe.datasets.make_laplace(100, random_state=0)
    >>> classifier = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X, y)
    >>> explanation = classifier.explain(X[:3])
    >>> np.allclose(explanation.base_values + explanation.values.sum(axis=1), classifier.decision_function(X[:3]))
    True
    """

    __module__ = "rpe"

    values: np.ndarray
    base_values: np.ndarray
    data: np.ndarray
    feature_names: list[str] | None


def as_outputs(by_class: np.ndarray, toward: np.ndarray | None = None) -> np.ndarray:
    """[row, class, ...] as [row, output, ...]. Two classes have one output, their difference; more have one each.

    Given toward[row, class], the one output is the sum with those weights.
    """
    if toward is not None:
        return np.einsum("rk,rk...->r...", toward, by_class)[:, None]
    return by_class[:, 1:] - by_class[:, :1] if by_class.shape[1] == 2 else by_class


def secant(rise: np.ndarray, run: np.ndarray, where_level: Any) -> np.ndarray:
    """rise / run, or `where_level` if the run is too short for that to mean anything."""
    return np.where(np.abs(run) > 1e-12, rise / np.where(run == 0, 1, run), where_level)


def settle(values: np.ndarray, change: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """Makes values[row, output, feature] sum to change[row, output].

    What hard votes and rounding leave over is shared in proportion to the values' sizes or, if all are zero, among
    the features that have moved[row, feature] from the baseline.
    """
    values = np.nan_to_num(values, posinf=0, neginf=0)
    sizes = np.abs(values)
    totals = sizes.sum(axis=2, keepdims=True)
    # The contributions of a wild row can be so large that their sum has no digits left.
    if (wild := totals > 1e6).any():
        values *= np.where(wild, 1e6 / np.maximum(totals, 1e6), 1)
    if (totals == 0).any():
        sizes = np.where(totals == 0, moved[:, None], sizes)
        totals = np.maximum(sizes.sum(axis=2, keepdims=True), 1e-300)
    return values + sizes / totals * (change[:, :, None] - values.sum(axis=2, keepdims=True))


def widen(by_column: np.ndarray, columns: np.ndarray | None, width: int) -> np.ndarray:
    """[..., position in `columns`] as [..., column], with zeros for the other columns. None stands for them all."""
    if columns is None:
        return by_column
    wide = np.zeros((*by_column.shape[:-1], width))
    wide[..., columns] = by_column
    return wide
