"""Pictures of a fitted classifier. Each draws on `ax`, or on a new figure, and returns the axes.

Matplotlib is needed: install rpe with the ``plot`` extra.
"""

from typing import Any as _Any

import numpy as _np

from rpe._auto.model import SumOfParts as _Mixture
from rpe._averaging.forests.model import Forest as _Forest
from rpe._ensemble.model import Ensemble as _Ensemble
from rpe._plot import canvas as _canvas
from rpe._plot import figures as _figures
from rpe._plot.evaluation import by_batch, calibration, confusion, decision_curve, roc
from rpe._plot.explanation import explanation
from rpe._sklearn import arguments as _arguments

__all__ = [
    "by_batch",
    "calibration",
    "confusion",
    "decision_curve",
    "ensemble_weights",
    "error_by_members",
    "explanation",
    "feature_importances",
    "held_out_scores",
    "projections",
    "roc",
    "vote_shares",
]

_PROJECTING = (_Ensemble, _Mixture), "an RPEnsembleClassifier or AutoRPEnsembleClassifier"


def held_out_scores(estimator: _Any, *, ax: _Any = None) -> _Any:
    """Each training row's held-out score, by its true class. Rows that were given another class are crosses.

    With two classes the score is the log odds of the second. With more, it is the log odds of the row's own class
    against its strongest rival.

    Parameters
    ----------
    estimator : RPEnsembleClassifier or AutoRPEnsembleClassifier
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> ax = rpe.plot.held_out_scores(rpe.AutoRPEnsembleClassifier().fit(*rpe.datasets.make_laplace(100)))
    """
    _figures.scorer_of(estimator, *_PROJECTING)
    (probabilities, codes), labels = _figures.held_out(estimator, "oob_decision_function_"), estimator.classes_.tolist()
    scores, right = _figures.log_odds(probabilities, codes), probabilities.argmax(axis=1) == codes
    heights = codes + _np.random.default_rng(0).uniform(-0.3, 0.3, len(codes))
    ax = _canvas.axes(ax, (6.4, min(2.2 + 0.35 * len(labels), 40)))
    handles = [
        ax.scatter(scores[right], heights[right], s=14, alpha=0.6, linewidths=0),
        ax.scatter(scores[~right], heights[~right], s=22, marker="x", color="tab:red"),
    ]
    ax.axvline(0, color="black", linestyle=":")
    names = [f"right ({right.sum():,})", f"wrong ({(~right).sum():,})"]
    _canvas.legend(ax, handles, names, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    whose = labels[1] if len(labels) == 2 else "the true class against its strongest rival"
    ax.set_xlabel(f"Held-out log odds of {whose}", parse_math=False)
    ax.set_yticks(range(len(labels)), map(str, labels), parse_math=False)
    ax.set(ylabel="True class", ylim=(len(labels) - 0.5, -0.5))
    return ax


def vote_shares(estimator: _Any, X: _Any = None, y: _Any = None, *, label: _Any = None, ax: _Any = None) -> _Any:
    """Each class's distribution of vote shares, the error at every threshold, and the chosen threshold.

    Parameters
    ----------
    estimator : RPEnsembleClassifier or AutoRPEnsembleClassifier
        The second has no single vote, so its probabilities are shown.
    X, y : optional
        Rows to vote on, and their labels. By default, the held-out votes on the training rows.
    label : optional
        The class whose share is shown; by default the first. With more than two classes, its share is taken
        against its strongest rival in each row.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> ax = rpe.plot.vote_shares(rpe.RPEnsembleClassifier().fit(*rpe.datasets.make_laplace(200)))
    """
    scorer = _figures.scorer_of(estimator, *_PROJECTING)
    votes = isinstance(scorer, _Ensemble)
    if X is None and y is None and (not votes or hasattr(estimator, "oob_vote_shares_")):
        shares, codes = _figures.held_out(estimator, "oob_vote_shares_" if votes else "oob_decision_function_")
    else:
        rows, codes = _figures.labelled_rows(estimator, X, y)
        shares = scorer.shares(rows, estimator.n_jobs) if votes else estimator.predict_proba(X)
    k = 0 if label is None else int(_figures.class_numbers(estimator, [label])[0])
    alpha, chosen = (scorer.alpha, 1 - scorer.alpha[k]) if votes else (None, 0.5)
    share, rival = _figures.standing(shares, alpha, k)
    labels, ax = estimator.classes_.tolist(), _canvas.axes(ax)
    groups = [(name, codes == number) for number, name in enumerate(labels)]
    if len(groups) > _canvas.MOST_IN_LEGEND:
        groups = [groups[k], ("other classes", codes != k)]
    edges, thresholds = _np.linspace(0, 1, 26), _np.linspace(0, 1, 201)
    heights = [_np.histogram(share[rows], edges)[0] / max(rows.sum(), 1) for _, rows in groups]
    handles = [ax.stairs(each, edges, fill=True, alpha=0.45) for each in heights]
    errors = [(_np.where(share >= threshold, k, rival) != codes).mean() for threshold in thresholds]
    handles += [*ax.plot(thresholds, errors, color="black"), ax.axvline(chosen, color="black", linestyle=":")]
    names = [*(name for name, _ in groups), "error at this threshold", f"chosen threshold, {chosen:.2f}"]
    _canvas.legend(ax, handles, names, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, fontsize="small")
    quantity = f"Share of votes for {labels[k]}" if votes else f"Probability of {labels[k]}"
    ax.set_xlabel(quantity + " against its strongest rival" * (len(labels) > 2), parse_math=False)
    ax.set(ylabel="Share of the class's rows; error rate", xlim=(0, 1), ylim=(0, None))
    return ax


def error_by_members(estimator: _Any, X: _Any, y: _Any, *, ax: _Any = None) -> _Any:
    """The error on X and y of the first members alone. If the curve has levelled, there are enough.

    Parameters
    ----------
    estimator : RPEnsembleClassifier, AutoRPEnsembleClassifier or one of the three forests
        The self-tuning classifier's members are those of ``ensembles_``. The ones that move its scores on X most
        come first.
    X, y
        Rows that the estimator was not fitted on, and their labels.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> X, y = rpe.datasets.make_laplace(500)
    >>> ax = rpe.plot.error_by_members(rpe.RPEnsembleClassifier().fit(X[:200], y[:200]), X[200:], y[200:])
    """
    wanted = "an RPEnsembleClassifier, an AutoRPEnsembleClassifier or a forest"
    scorer = _figures.scorer_of(estimator, (_Ensemble, _Mixture, _Forest), wanted)
    X, codes = _figures.labelled_rows(estimator, X, y)
    if isinstance(scorer, _Mixture):
        errors, ax = _figures.errors_strongest_first(scorer, X, codes), _canvas.axes(ax)
        ax.plot(range(1, len(errors) + 1), errors, marker=".")
        ax.set(xlabel="Members, strongest first", ylabel="Error rate", ylim=(0, None))
        ax.locator_params("x", integer=True)
        return ax
    ax = _canvas.axes(ax)
    counts = _np.unique(_np.geomspace(1, scorer.n_members, 30).round().astype(int)).tolist()
    errors = [(scorer.first(count).scores(X, estimator.n_jobs).argmax(axis=1) != codes).mean() for count in counts]
    ax.plot(counts, errors, marker=".")
    ax.set(xscale="log", xlabel="Members", ylabel="Error rate", ylim=(0, None))
    ax.xaxis.set_major_formatter("{x:g}")
    return ax


def projections(estimator: _Any, X: _Any, y: _Any, *, n_projections: int = 3, ax: _Any = None) -> _Any:
    """The data under projections that were selected, above the data under random ones that were not.

    Every subplot shows the plane, within its projection, in which the classes differ most.

    Parameters
    ----------
    estimator : RPEnsembleClassifier or AutoRPEnsembleClassifier
        Of the second, the LDA, QDA or kNN ensemble whose votes count most. It is an error if there is none.
    X, y
        The rows to show, and their labels.
    n_projections : int, default 3
        Subplots in each row, up to 16.
    ax : matplotlib Axes, optional
        The subplots are drawn inside it, as its ``child_axes``.

    Examples
    --------
    >>> import rpe
    >>> X, y = rpe.datasets.make_multimodal(200)
    >>> ax = rpe.plot.projections(rpe.RPEnsembleClassifier(n_components=2).fit(X, y), X, y)
    """
    scorer = _figures.scorer_of(estimator, *_PROJECTING)
    X, codes = _figures.labelled_rows(estimator, X, y)
    if isinstance(scorer, _Mixture):
        scorer, X = _figures.heaviest_ensemble(scorer, X)
    count = min(_arguments.integer("n_projections", n_projections), scorer.n_members, _figures.PACK)
    ax = _canvas.axes(ax, (2.3 * count + 0.4, 5))
    ax.set_axis_off()
    for row, views in enumerate(_figures.selected_and_unselected(scorer, X, count)):
        for column, Z in enumerate(views):
            inset = ax.inset_axes([column / count + 0.01, 0.51 - row / 2, 1 / count - 0.02, 0.48], xticks=[], yticks=[])
            plane = _figures.best_plane(Z, codes)
            dots = [inset.scatter(*plane[codes == k].T, s=9, alpha=0.7, linewidths=0) for k in range(scorer.n_classes)]
            inset.set_ylabel(("Selected", "Not selected")[row] if column == 0 else "")
    if scorer.n_classes <= _canvas.MOST_IN_LEGEND:
        place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 5, "markerscale": 2}
        _canvas.legend(ax, dots, estimator.classes_.tolist(), **place)
    return ax


def feature_importances(estimator: _Any, *, n_features: int = 20, ax: _Any = None) -> _Any:
    """The most important features, by name if the estimator was fitted on a data frame. Of windows, the channels.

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
    _figures.scorer_of(estimator, *_PROJECTING)
    importances, names = estimator.feature_importances_, estimator._whole_stage().feature_names
    if importances.ndim == 2:  # of windows
        importances = importances.sum(axis=1)
        names = [f"channel {j}" for j in range(len(importances))] if names is None else names
    top = _np.argsort(-importances, kind="stable")[: _arguments.integer("n_features", n_features)]
    return _canvas.bars(ax, [_canvas.column_name(names, j) for j in top], importances[top], "Importance")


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
    errors = ["" if _np.isnan(each["oob_error"]) else f"{each['oob_error']:.1%} error" for each in ensembles]
    ax.bar_label(ax.containers[-1], errors, padding=3, fontsize="small")
    ax.set_xlim(0, 1.3 * max(weights, default=1))
    return ax
