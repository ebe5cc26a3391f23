"""The numbers behind the plots."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rpe._auto.model import SumOfParts
from rpe._auto.parts.part import EnsemblePart
from rpe._auto.views.view import View
from rpe._core.common.loops import PACK
from rpe._ensemble.model import Ensemble
from rpe._ensemble.projections import AxisProjections, DenseProjections
from rpe._ensemble.sampling import sample_projections
from rpe._inputs.cells import some
from rpe._inputs.containers import is_sparse
from rpe._inputs.index import refuse_other_order
from rpe._inputs.labels import as_labels, factorize
from rpe._inputs.table import Data, as_data
from rpe._inputs.windows import checked_windows
from rpe._model import Model
from rpe._scoring.packs import in_packs
from rpe._serving.contents import contents_of


def scorer_of(estimator: Any, kinds: Any, wanted: str) -> Any:
    check_is_fitted(estimator)
    model = getattr(estimator, "model_", None)
    if not isinstance(model, Model) or not isinstance(contents_of(model).scorer, kinds):
        raise ValueError(f"This plot needs {wanted}, not {type(estimator).__name__}.")
    return contents_of(model).scorer


def class_numbers(estimator: Any, labels: Any) -> np.ndarray:
    numbers = {label: number for number, label in enumerate(estimator.classes_.tolist())}
    distinct, codes = factorize(labels, "y")
    if unknown := [label for label in distinct.tolist() if label not in numbers]:
        raise ValueError(f"The estimator was not fitted on the class {some(unknown)}.")
    return np.array([numbers[label] for label in distinct.tolist()], np.int64)[codes]


def labelled_rows(estimator: Any, X: Any, y: Any) -> tuple[Data, np.ndarray]:
    """X as it leaves the input stage, and y as class numbers."""
    if X is None or y is None:
        raise ValueError("This plot needs both X and y. Out-of-bag votes stand in only if the fit left rows out.")
    refuse_other_order(X, y=y)
    table, stage = estimator._read(X), contents_of(estimator.model_).stage
    names = table.names or stage.feature_names
    X = (checked_windows if stage.layout else as_data)(table.values, names, allow_nan=stage.fills)
    for step in stage.steps:
        step.check(X, names, 0)
    codes = class_numbers(estimator, as_labels(y, tuples_are_rows=True).ravel())
    if X.shape[0] != len(codes):
        raise ValueError(f"X has {X.shape[0]} rows and y has {len(codes)}.")
    if not len(codes):
        raise ValueError("This plot needs at least one row.")
    return stage.run(X, estimator.n_jobs).values, codes


def held_out(estimator: Any, attribute: str) -> tuple[np.ndarray, np.ndarray]:
    """An attribute's scores for the training rows that have them, and those rows' class numbers."""
    if not hasattr(estimator, attribute):
        raise ValueError(
            "This estimator has no held-out scores: its fit left no rows out, or it was saved without them."
        )
    scores = getattr(estimator, attribute)
    scored = ~np.isnan(scores[:, 0])
    return scores[scored], estimator._labels_[scored]


def log_odds(probabilities: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Of the second of two classes or, with more, of each row's own class against its strongest rival."""
    logs = np.log(np.maximum(probabilities, np.finfo(float).tiny))
    if logs.shape[1] == 2:
        return logs[:, 1] - logs[:, 0]
    own = codes[:, None] == np.arange(logs.shape[1])
    return logs[own] - np.where(own, -np.inf, logs).max(axis=1)


def standing(shares: np.ndarray, alpha: np.ndarray | None, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Class k's share against its strongest rival, and that rival. It wins from 1 - alpha[k] up, or else from 1/2."""
    if shares.shape[1] == 2:
        return shares[:, k], np.full(len(shares), 1 - k)
    weighed = shares if alpha is None else shares * alpha / np.delete(alpha, k).sum()
    rivals = np.where(np.arange(shares.shape[1]) == k, -1, weighed)
    return shares[:, k] / (shares[:, k] + rivals.max(axis=1)), rivals.argmax(axis=1)


def _seen_through(view: View, mixture: SumOfParts, X: Data) -> Data:
    return mixture.see(view, mixture.kept.read(X), X)


def errors_strongest_first(mixture: SumOfParts, X: Data, codes: np.ndarray) -> list[float]:
    """The error of the one, two and more members whose scores spread most on X.

    The intercept suits the whole mix. So the other members stay at their mean scores, and those that are in are
    stretched to the spread of all, without which the first few would always name the largest class.
    """
    if not mixture.parts:
        raise ValueError("This model has no members, since none did better than the class shares.")
    by_member = []
    for view, parts in mixture.by_view:
        seen = _seen_through(view, mixture, X)
        by_member += [member.class_scores(seen) for part in parts for member in part.members()]
    scores = np.array(by_member)  # [member, row, class]
    means = scores.mean(axis=1, keepdims=True)
    spreads = np.maximum((scores - means).std(axis=(1, 2)), 1e-300)
    order = np.argsort(-spreads, kind="stable")
    stretches = spreads.sum() / spreads[order].cumsum()
    totals = mixture.intercept + means.sum(axis=0) + (scores - means)[order].cumsum(axis=0) * stretches[:, None, None]
    return (totals.argmax(axis=2) != codes).mean(axis=1).tolist()


def heaviest_ensemble(mixture: SumOfParts, X: Data) -> tuple[Ensemble, Data]:
    """The ensemble whose votes count most in the mix, and X as it sees it."""
    parts = [part for part in mixture.parts if isinstance(part, EnsemblePart)]
    if not parts:
        raise ValueError(
            "This model has no projections to show: none of its members (see ensembles_) is an LDA, QDA or kNN "
            "ensemble. Fit an RPEnsembleClassifier to see some."
        )
    part = max(parts, key=lambda part: part.weight)
    return part.ensemble, _seen_through(part.view, mixture, X)


def selected_and_unselected(ensemble: Ensemble, X: Data, count: int) -> list[list[np.ndarray]]:
    """The rows under the first members' projections, and under as many that had no contest to win."""
    projections, p, rng = ensemble.projections, ensemble.n_features, np.random.default_rng(0)
    selected = list(projections.project(X, 0)[:count])
    if isinstance(projections, AxisProjections):
        drawn = [X[:, rng.choice(p, projections.d, replace=False)] for _ in selected]
        return [selected, [each.toarray() if is_sparse(each) else each for each in drawn]]
    matrices = sample_projections(p, projections.d, PACK, random_state=rng)
    pack = np.stack([in_packs(matrices[:, a]) for a in range(projections.d)], axis=1)
    unselected = DenseProjections(centre=projections.centre, scale=projections.scale, matrices=pack)
    return [selected, list(unselected.project(X, 0)[:count])]


def best_plane(Z: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whitened rows in the two directions along which the classes' means and spreads differ most."""
    left, values, _ = np.linalg.svd(Z - Z.mean(axis=0), full_matrices=False)
    white = (left * np.sqrt(len(Z)))[:, values > 1e-10 * values[0]]
    contrast = np.zeros((white.shape[1],) * 2)
    for k in np.unique(y):
        mean = white[y == k].mean(axis=0)
        spread = np.eye(len(mean)) - (white[y == k] - mean).T @ (white[y == k] - mean) / (y == k).sum()
        contrast += (y == k).mean() * (np.outer(mean, mean) + spread @ spread / 2)
    return np.pad(white @ np.linalg.eigh(contrast)[1][:, ::-1], ((0, 0), (0, 2)))[:, :2]
