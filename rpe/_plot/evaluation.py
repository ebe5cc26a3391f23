"""Pictures of an `Evaluation`, which `rpe.plot` exports."""

from dataclasses import astuple
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from rpe._evaluation import metrics
from rpe._evaluation.auc import comparable_blocks
from rpe._evaluation.estimate import Estimate
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.jackknife import Jackknife
from rpe._evaluation.result import BATCH_MEASURES, Evaluation
from rpe._evaluation.thresholds import class_number, net_benefits
from rpe._plot import canvas, curves
from rpe._sklearn import arguments

SQUARE = (4.8, 4.8)
MARGINS = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02), "aspect": "equal"}

#: Beyond this many classes, the counts would not fit in their cells.
MOST_WITH_COUNTS = 15


def roc(evaluation: Evaluation, *, label: Any = None, name: str | None = None, ax: Any = None) -> Any:
    """The held-out ROC curve, as a mean over the folds. With more than two classes, one for each against the rest.

    Parameters
    ----------
    evaluation : Evaluation
    label : optional
        The class to draw, against all others. By default, the second of two classes, or each of three or more.
    name : str, optional
        What the legend calls this result. By default, where several share the axes, its classifier's name.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> from sklearn.naive_bayes import GaussianNB
    >>> ax = rpe.plot.roc(rpe.evaluate(GaussianNB(), *rpe.datasets.make_laplace(100)))
    """
    held_out = _held_out_of(evaluation)
    if held_out.scores is None:
        raise ValueError("A ROC curve needs a classifier with predict_proba, or a decision_function for each class.")
    drawn = _classes_to_draw(evaluation, label)
    ax = canvas.axes(ax, SQUARE)
    is_shared = bool(curves.on(ax))
    area = evaluation.auc if drawn == held_out.ranked_classes else metrics.auc(held_out, drawn[0])
    for k in drawn:
        (line,) = ax.plot(*_mean_roc(held_out, held_out.scores[:, k], k))
        curves.mark(line, evaluation, k, name, note=f"AUC {area}" if len(drawn) == 1 else "")
    _finish(ax, is_shared, "lower right")
    ax.set(xlabel="False positive rate", ylabel="True positive rate")
    ax.set_title("" if is_shared else f"{'Mean ' * (len(drawn) > 1)}AUC {area}", fontsize="medium")
    return ax


def calibration(evaluation: Evaluation, *, label: Any = None, name: str | None = None, ax: Any = None) -> Any:
    """How often a class was the true one, against its held-out probability. On the diagonal, the two agree.

    The predictions are sorted into up to about ten bins of like size, none of which spans one half. Each is a point.
    With one class drawn, each point has its 95 % interval.

    Parameters
    ----------
    evaluation : Evaluation
    label : optional
        The class to draw, against all others. By default, the second of two classes, or each of three or more.
    name : str, optional
        What the legend calls this result. By default, where several share the axes, its classifier's name.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> from sklearn.naive_bayes import GaussianNB
    >>> ax = rpe.plot.calibration(rpe.evaluate(GaussianNB(), *rpe.datasets.make_laplace(100)))
    """
    held_out = _held_out_of(evaluation)
    if held_out.probabilities is None:
        raise ValueError("A calibration curve needs a classifier with predict_proba.")
    drawn = _classes_to_draw(evaluation, label)
    ax = canvas.axes(ax, SQUARE)
    is_shared = bool(curves.on(ax))
    for k in drawn:
        predicted, observed = _reliability(held_out, held_out.probabilities[:, k], k)
        value, low, high = np.array([astuple(each) for each in observed]).T
        (line,) = ax.plot(predicted, value, marker="o")
        if len(drawn) == 1:
            ax.vlines(predicted, low, high, color=line.get_color(), linewidth=1, alpha=0.5)
        curves.mark(line, evaluation, k, name)
    _finish(ax, is_shared, "best")
    ax.set(xlabel="Predicted probability", ylabel="Observed share")
    return ax


def decision_curve(result: Evaluation, label: Any = None, *, name: str | None = None, ax: Any = None) -> Any:
    """The net benefit of acting on the classifier at each threshold, beside that of treating all rows, and none.

    The classifier is of use at the thresholds where its curve is above both. `Evaluation.at` gives the intervals.

    Parameters
    ----------
    result : Evaluation
    label : optional
        The class to draw, against all others. By default, the second of two classes, or each of three or more.
    name : str, optional
        What the legend calls this result. By default, where several share the axes, its classifier's name.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> from sklearn.naive_bayes import GaussianNB
    >>> ax = rpe.plot.decision_curve(rpe.evaluate(GaussianNB(), *rpe.datasets.make_laplace(100)))
    """
    held_out = _held_out_of(result)
    if held_out.probabilities is None:
        raise ValueError("A decision curve needs a classifier with predict_proba.")
    drawn, thresholds = _classes_to_draw(result, label), np.arange(200) / 200
    ax = canvas.axes(ax, (5.6, 4.4))
    top = ax.get_ylim()[1] if (is_shared := bool(curves.on(ax))) else 0
    for k in drawn:
        (line,) = ax.plot(thresholds, net_benefits(held_out, held_out.probabilities[:, k], k, thresholds), zorder=3)
        curves.mark(line, result, k, name)
        of_all = net_benefits(held_out, np.ones(len(held_out.rows)), k, thresholds)
        ax.plot(thresholds, of_all, color="grey", linestyle="--", linewidth=1, label="treat all")
        top = max(top, 1.1 * of_all[0])
    if not is_shared:
        ax.axhline(0, color="black", linestyle=":", linewidth=1, label="treat none")
    ax.set(xlabel="Threshold probability", ylabel="Net benefit", xlim=(0, 1), ylim=(-0.15 * top, top))
    curves.legend(ax, "best", also=("treat all", "treat none"))
    return ax


def confusion(evaluation: Evaluation, *, ax: Any = None) -> Any:
    """How many rows of each class were given each label, shaded by their share of the class.

    Parameters
    ----------
    evaluation : Evaluation
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> from sklearn.naive_bayes import GaussianNB
    >>> ax = rpe.plot.confusion(rpe.evaluate(GaussianNB(), *rpe.datasets.make_laplace(100)))
    """
    n_classes = _held_out_of(evaluation).n_classes
    counts, labels = evaluation.confusion, [str(label) for label in evaluation.classes.tolist()]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(3.4 + 0.4 * n_classes, 12)
    ax = canvas.axes(ax, (side, side))
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if max(map(len, labels)) * n_classes > 30 else {}
    ax.set_xticks(range(n_classes), labels, parse_math=False, **slant)
    ax.set_yticks(range(n_classes), labels, parse_math=False)
    ax.set(xlabel="Predicted class", ylabel="True class")
    if n_classes <= MOST_WITH_COUNTS:
        for (row, column), share in np.ndenumerate(shares):
            text = f"{counts[row, column]:,.1f}".removesuffix(".0") + f"\n{share:.0%}" * bool(counts[row].any())
            ax.text(column, row, text, ha="center", va="center", color="white" if share > 0.6 else "black")
    return ax


def by_batch(evaluation: Evaluation, *, measure: str = "balanced_accuracy", ax: Any = None) -> Any:
    """Each left-out batch's result with its 95 % interval, and a dotted line at the result of all rows.

    Parameters
    ----------
    evaluation : Evaluation
        From ``rpe.evaluate(..., batches=...)``.
    measure : {"balanced_accuracy", "accuracy", "auc"}, default "balanced_accuracy"
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = rpe.datasets.make_laplace(120, random_state=0)
    >>> ax = rpe.plot.by_batch(rpe.evaluate(GaussianNB(), X, y, batches=["Lima", "Oslo", "Pune"] * 40))
    """
    _held_out_of(evaluation)
    if not (batches := evaluation._batches):
        raise ValueError("This evaluation left out no batches. Pass batches to rpe.evaluate.")
    if (overall := getattr(evaluation, arguments.choice("measure", measure, BATCH_MEASURES))) is None:
        raise ValueError("An AUC needs a classifier with predict_proba, or a decision_function for each class.")
    names = [f"{each.name} ({each.rows:,} rows)" for each in batches]
    ax = forest(ax, names, [getattr(each, measure) for each in batches], overall.value)
    ax.set_xlabel(f"Held-out {BATCH_MEASURES[measure]}, with its 95 % interval")
    return ax


def forest(ax: Any, names: list[str], estimates: list[Estimate | None], overall: float) -> Any:
    """Each estimate as a point with its interval, the first on top."""
    value, low, high = np.array([(np.nan,) * 3 if each is None else astuple(each) for each in estimates]).T
    ax, places = canvas.axes(ax, (6.4, min(1.4 + 0.35 * len(names), 40))), np.arange(len(names))
    ax.errorbar(value, places, xerr=[value - low, high - value], fmt="o", capsize=3)
    ax.axvline(overall, color="black", linestyle=":")
    ax.set_yticks(places, names, parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return ax


def _held_out_of(evaluation: Any) -> Predictions:
    if not isinstance(evaluation, Evaluation):
        arguments.refuse("evaluation", evaluation, "the result of rpe.evaluate or rpe.validate")
    return evaluation._held_out


def _classes_to_draw(evaluation: Evaluation, label: Any) -> list[int]:
    if label is None:
        return evaluation._held_out.ranked_classes
    if (k := class_number(evaluation.classes, label)) not in evaluation._held_out.present:
        raise ValueError(f"The cohort has no row of {label!r}, so that class has no curve.")
    return [k]


def _finish(ax: Any, is_shared: bool, legend_place: str) -> None:
    if not is_shared:
        ax.plot([0, 1], [0, 1], color="grey", linestyle=":", zorder=1)
    ax.set(**MARGINS)
    curves.legend(ax, legend_place)


def _mean_roc(held_out: Predictions, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the folds' curves, each weighted by its number of pairs of a positive and a negative row."""
    blocks, positive, weights = comparable_blocks(held_out, k), held_out.truth == k, held_out.weights
    ranks = np.unique(scores, return_inverse=True)[1]  # a class that a fold never learnt scores minus infinity
    grid, curves, n_pairs = np.linspace(0, 1, 501), [], []
    for block in np.intersect1d(blocks[positive], blocks[~positive]):
        inside = blocks == block
        false_rate, true_rate, _ = roc_curve(positive[inside], ranks[inside], sample_weight=weights[inside])
        curves.append(np.interp(grid, false_rate, true_rate))
        n_pairs.append(weights[inside & positive].sum() * weights[inside & ~positive].sum())
    return np.append(0, grid), np.append(0, np.average(curves, axis=0, weights=n_pairs))


def _reliability(held_out: Predictions, probabilities: np.ndarray, k: int) -> tuple[np.ndarray, list[Estimate]]:
    """Bins each fit's own probabilities. Their mean over the repeats would not show how a single fit is calibrated."""
    n_bins = min(max(len(np.unique(held_out.rows)) // 15, 3), 10)
    # Each side of one half is binned apart, so that the few confident calls of a rare class are not averaged away.
    bins = n_bins * (probabilities > 0.5)
    for side in (probabilities <= 0.5, probabilities > 0.5):
        places = (rankdata(probabilities[side]) - 0.5) / side.sum()  # ranks keep ties together
        bins[side] += (max(round(n_bins * side.mean()), 1) * places).astype(int)
    bins = np.unique(bins, return_inverse=True)[1]
    jackknife, positive, weights = Jackknife(held_out), held_out.truth == k, held_out.weights
    observed = [metrics.proportion(jackknife, positive, bins == each) for each in range(bins.max() + 1)]
    return np.bincount(bins, weights * probabilities) / np.bincount(bins, weights), observed
