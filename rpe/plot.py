"""Pictures of a fitted classifier. Each draws on `ax`, or on a new figure, and returns the axes.

Matplotlib is needed: install rpe with the ``plot`` extra.
"""

from typing import Any as _Any

import numpy as _np

from rpe._estimators import arguments as _arguments
from rpe._models.ensemble.ensemble import Ensemble as _Ensemble
from rpe._models.forest import Forest as _Forest
from rpe._models.mixture.mixture import Mixture as _Mixture
from rpe._plot import canvas as _canvas
from rpe._plot import figures as _figures
from rpe._plot.evaluation import calibration, confusion, roc

__all__ = [
    "calibration",
    "confusion",
    "ensemble_weights",
    "error_by_members",
    "feature_importances",
    "projections",
    "roc",
    "vote_shares",
]


def vote_shares(estimator: _Any, X: _Any = None, y: _Any = None, *, label: _Any = None, ax: _Any = None) -> _Any:
    """Each class's distribution of vote shares, the error at every threshold, and the chosen threshold.

    Parameters
    ----------
    estimator : RPEnsembleClassifier
    X, y : optional
        Rows to vote on, and their labels. By default, the out-of-bag votes on the training rows.
    label : optional
        The class whose share is shown; by default the first. With more than two classes, its share is taken
        against its strongest rival in each row.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> ax = rpe.plot.vote_shares(rpe.RPEnsembleClassifier().fit(*rpe.datasets.make_laplace(200)))
    """
    scorer = _figures.scorer_of(estimator, _Ensemble, "an RPEnsembleClassifier")
    if X is None and y is None and hasattr(estimator, "oob_vote_shares_"):
        voted = ~_np.isnan(estimator.oob_vote_shares_[:, 0])
        shares, codes = estimator.oob_vote_shares_[voted], estimator._labels_[voted]
    else:
        X, codes = _figures.labelled_rows(estimator, X, y)
        shares = scorer.shares(X, estimator.n_jobs)
    k = 0 if label is None else int(_figures.class_numbers(estimator, [label])[0])
    (share, rival), labels, ax = (
        _figures.standing(shares, scorer.alpha, k),
        estimator.classes_.tolist(),
        _canvas.axes(ax),
    )
    groups = [(name, codes == number) for number, name in enumerate(labels)]
    if len(groups) > _canvas.MOST_IN_LEGEND:
        groups = [groups[k], ("other classes", codes != k)]
    edges, thresholds = _np.linspace(0, 1, 26), _np.linspace(0, 1, 201)
    heights = [_np.histogram(share[rows], edges)[0] / max(rows.sum(), 1) for _, rows in groups]
    handles = [ax.stairs(each, edges, fill=True, alpha=0.45) for each in heights]
    errors = [(_np.where(share >= threshold, k, rival) != codes).mean() for threshold in thresholds]
    handles += [
        *ax.plot(thresholds, errors, color="black"),
        ax.axvline(1 - scorer.alpha[k], color="black", linestyle=":"),
    ]
    names = [*(name for name, _ in groups), "error at this threshold", f"chosen threshold, {1 - scorer.alpha[k]:.2f}"]
    _canvas.legend(ax, handles, names, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, fontsize="small")
    ax.set_xlabel(
        f"Share of votes for {labels[k]}" + " against its strongest rival" * (len(labels) > 2), parse_math=False
    )
    ax.set(ylabel="Share of the class's rows; error rate", xlim=(0, 1), ylim=(0, None))
    return ax


def error_by_members(estimator: _Any, X: _Any, y: _Any, *, ax: _Any = None) -> _Any:
    """The error on X and y of the first members alone. If the curve has levelled, there are enough.

    Parameters
    ----------
    estimator : RPEnsembleClassifier or one of the three forests
    X, y
        Rows that the estimator was not fitted on, and their labels.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> X, y = rpe.datasets.make_laplace(500)
    >>> ax = rpe.plot.error_by_members(rpe.RPEnsembleClassifier().fit(X[:200], y[:200]), X[200:], y[200:])
    """
    scorer = _figures.scorer_of(estimator, (_Ensemble, _Forest), "an RPEnsembleClassifier or a forest")
    (X, codes), ax = _figures.labelled_rows(estimator, X, y), _canvas.axes(ax)
    counts = _np.unique(_np.geomspace(1, scorer.n_members, 30).round().astype(int)).tolist()
    errors = [(scorer.first(count).scores(X, estimator.n_jobs).argmax(axis=1) != codes).mean() for count in counts]
    ax.plot(counts, errors, marker=".")
    ax.set(xscale="log", xlabel="Members", ylabel="Error rate", ylim=(0, None))
    ax.xaxis.set_major_formatter("{x:g}")
    return ax


def projections(estimator: _Any, X: _Any, y: _Any, *, n_projections: int = 3, ax: _Any = None) -> _Any:
    """The data under projections that were selected, above the data under random ones that were not.

    Every panel shows the plane, within its projection, in which the classes differ most.

    Parameters
    ----------
    estimator : RPEnsembleClassifier
    X, y
        The rows to show, and their labels.
    n_projections : int, default 3
        Panels in each row, up to 16.
    ax : matplotlib Axes, optional
        The panels are drawn inside it, as its ``child_axes``.

    Examples
    --------
    >>> import rpe
    >>> X, y = rpe.datasets.make_multimodal(200)
    >>> ax = rpe.plot.projections(rpe.RPEnsembleClassifier(n_components=2).fit(X, y), X, y)
    """
    scorer = _figures.scorer_of(estimator, _Ensemble, "an RPEnsembleClassifier")
    count = min(_arguments.integer("n_projections", n_projections), scorer.n_members, _figures.PANEL)
    (X, codes), ax = _figures.labelled_rows(estimator, X, y), _canvas.axes(ax, (2.3 * count + 0.4, 5))
    ax.set_axis_off()
    for row, views in enumerate(_figures.selected_and_unselected(scorer, X, count)):
        for column, Z in enumerate(views):
            panel = ax.inset_axes([column / count + 0.01, 0.51 - row / 2, 1 / count - 0.02, 0.48], xticks=[], yticks=[])
            plane = _figures.best_plane(Z, codes)
            dots = [panel.scatter(*plane[codes == k].T, s=9, alpha=0.7, linewidths=0) for k in range(scorer.n_classes)]
            panel.set_ylabel(("Selected", "Not selected")[row] if column == 0 else "")
    if scorer.n_classes <= _canvas.MOST_IN_LEGEND:
        place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 5, "markerscale": 2}
        _canvas.legend(ax, dots, estimator.classes_.tolist(), **place)
    return ax


def feature_importances(estimator: _Any, *, n_features: int = 20, ax: _Any = None) -> _Any:
    """The most important features, by name if the estimator was fitted on a data frame.

    Parameters
    ----------
    estimator : RPEnsembleClassifier or AutoRPEnsembleClassifier
    n_features : int, default 20
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> ax = rpe.plot.feature_importances(rpe.RPEnsembleClassifier().fit(*rpe.datasets.make_multimodal(200)))
    """
    _figures.scorer_of(estimator, (_Ensemble, _Mixture), "an RPEnsembleClassifier or AutoRPEnsembleClassifier")
    importances, names = estimator.feature_importances_, estimator.model_.feature_names_in_
    top = _np.argsort(-importances, kind="stable")[: _arguments.integer("n_features", n_features)]
    return _canvas.bars(ax, [f"column {j}" if names is None else names[j] for j in top], importances[top], "Importance")


def ensemble_weights(estimator: _Any, *, ax: _Any = None) -> _Any:
    """The weight of each of the self-tuning classifier's ensembles, with its own out-of-bag error.

    Parameters
    ----------
    estimator : AutoRPEnsembleClassifier
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> ax = rpe.plot.ensemble_weights(rpe.AutoRPEnsembleClassifier().fit(*rpe.datasets.make_laplace(100)))
    """
    _figures.scorer_of(estimator, _Mixture, "an AutoRPEnsembleClassifier")
    ensembles = estimator.ensembles_
    names, weights = [f"{each['name']} ({each['view']})" for each in ensembles], [each["weight"] for each in ensembles]
    ax = _canvas.bars(ax, names, weights, "Weight")
    ax.bar_label(
        ax.containers[-1], [f"{each['oob_error']:.1%} error" for each in ensembles], padding=3, fontsize="small"
    )
    ax.set_xlim(0, 1.3 * max(weights, default=1))
    return ax
