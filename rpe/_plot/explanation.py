"""The picture of one row of an `Explanation`, which `rpe.plot` exports."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from rpe._auto.order import LEAST_COLUMNS, looks_ordered
from rpe._inputs.cells import some
from rpe._inputs.table import unit_scale
from rpe._plot import canvas
from rpe._scoring.explanation import Explanation
from rpe._sklearn import arguments

FOR, AGAINST = "tab:red", "tab:blue"

#: Fewer rows say little of how columns correlate, so the order is judged by how smooth the one row is.
LEAST_ROWS, LEAST_SMOOTHNESS = 10, 0.8
#: The explained rows that the order is judged from. More cost time, and seldom change the answer.
MOST_SURVEYED_ROWS = 100


def explanation(
    explanation: Explanation,
    row: int = 0,
    *,
    ordered: str | bool = "auto",
    classes: Any = None,
    label: Any = None,
    n_features: int = 12,
    ax: Any = None,
) -> Any:
    """Why one row got its score: the largest contributions as bars or, for ordered columns, all along the axis.

    A window gets one subplot for each channel, inside the axes as its ``child_axes``.

    Parameters
    ----------
    explanation : Explanation
        The result of ``explain``.
    row : int, default 0
        The row's position in it.
    ordered : "auto" or bool, default "auto"
        Whether to draw along the columns, with the row's own curve. Names that are rising or falling numbers, such
        as wavelengths, make the axis. "auto" judges from the explained rows.
    classes : array of shape (n_classes,), optional
        The model's ``classes_``, to name the class. An explanation does not hold them.
    label : optional
        The one of `classes` whose score is shown. By default the second of two, or the predicted one of more.
    n_features : int, default 12
        The features with a bar of their own. One more bar sums the rest. Of a window with more channels than
        this, those that count most are drawn.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import rpe
    >>> X, y = rpe.datasets.make_laplace(100)
    >>> classifier = rpe.AutoRPEnsembleClassifier().fit(X, y)
    >>> ax = rpe.plot.explanation(classifier.explain(X[:5]), 3, classes=classifier.classes_)
    """
    if not isinstance(explanation, Explanation):
        raise ValueError(f"This plot needs the result of explain(X), not {type(explanation).__name__}.")
    n, count = len(explanation.values), arguments.integer("n_features", n_features)
    if not arguments.is_integer(row) or not -n <= row < n:
        arguments.refuse("row", row, f"the position of one of the {n} explained rows")
    is_window = explanation.data.ndim == 3
    if arguments.is_word(ordered, "auto"):
        ordered = is_window or _seems_ordered(explanation.data, row)
    ordered = arguments.flag("ordered, unless 'auto',", ordered)
    contributions, base, score = _contributions_to_class(explanation, row, classes, label)
    if is_window:
        ax = _by_channel(ax, contributions, explanation.data[row], explanation.feature_names, count)
    elif ordered:
        ax = _along_axis(ax, contributions, explanation.data[row], explanation.feature_names)
    else:
        ax = _largest(ax, contributions, explanation.data[row], explanation.feature_names, count)
    title = f"{score}: {base + contributions.sum():+.2f}\n(the mean training row: {base:+.2f})"
    ax.set_title(title, fontsize="medium", parse_math=False)
    return ax


def _contributions_to_class(
    explanation: Explanation, row: int, classes: Any, label: Any
) -> tuple[np.ndarray, float, str]:
    """The row's contributions to one class's score, the score that they start from, and what to call it."""
    contributions, base = explanation.values[row], explanation.base_values[row]
    if base.ndim == 0:
        contributions, base = np.stack([-contributions, contributions], axis=-1), np.array([-base, base])
        k, score = 1, "Log odds"
    else:
        k, score = int((base + contributions.reshape(-1, len(base)).sum(axis=0)).argmax()), "Logit"
    names = [f"classes_[{i}]" for i in range(len(base))] if classes is None else list(classes)
    if len(names) != len(base):
        raise ValueError(f"classes has {len(names)} labels, but the explanation is of {len(base)} classes.")
    if label is not None:
        if classes is None:
            raise ValueError("An explanation holds no labels. To choose one, also pass classes=model.classes_.")
        if label not in names:
            arguments.refuse("label", label, f"one of {some(np.asarray(classes).tolist())}")
        k = names.index(label)
    return contributions[..., k], float(base[k]), f"{score} of {names[k]}"


def _seems_ordered(data: np.ndarray, row: int) -> bool:
    if len(data) >= LEAST_ROWS:
        rows = data[:: -(-len(data) // MOST_SURVEYED_ROWS)]
        known, rows = ~np.isnan(rows), np.nan_to_num(rows)
        rows *= unit_scale(rows)
        return looks_ordered(np.where(known, rows, rows.sum(axis=0) / np.maximum(known.sum(axis=0), 1)))
    ranks = rankdata(data[row][~np.isnan(data[row])])
    ranks -= (len(ranks) + 1) / 2
    return len(ranks) >= LEAST_COLUMNS and bool(ranks[1:] @ ranks[:-1] > LEAST_SMOOTHNESS * (ranks @ ranks))


def _largest(ax: Any, contributions: np.ndarray, values: np.ndarray, names: list[str] | None, count: int) -> Any:
    order = np.argsort(-np.abs(contributions), kind="stable")
    top, rest = np.split(order, [count])
    shown = ["missing" if np.isnan(value) else f"{value:.4g}" for value in values[top]]
    labels = [f"{canvas.column_name(names, j)} = {value}" for j, value in zip(top, shown)]
    widths, colours = contributions[top].tolist(), np.where(contributions[top] > 0, FOR, AGAINST).tolist()
    if len(rest):
        labels.append(f"{len(rest):,} other feature" + "s" * (len(rest) > 1))
        widths.append(contributions[rest].sum())
        colours.append("grey")
    ax = canvas.bars(ax, labels, widths, "Contribution to the score", color=colours)
    ax.bar_label(ax.containers[-1], fmt="%+.2f", padding=3, fontsize="small")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.use_sticky_edges = False
    ax.margins(x=0.2)
    return ax


def _numbered_axis(names: list[str] | None) -> np.ndarray | None:
    """The names as numbers, if they are that, and all rise or all fall."""
    try:
        places = np.array([float(name) for name in names or []])
    except ValueError:
        return None
    if len(places) < 2 or not np.isfinite(places).all():
        return None
    return places if (np.diff(places) > 0).all() or (np.diff(places) < 0).all() else None


def _along_axis(ax: Any, contributions: np.ndarray, values: np.ndarray, names: list[str] | None) -> Any:
    ax, numbers = canvas.axes(ax, (7.2, 4.2)), _numbered_axis(names)
    places = np.arange(len(contributions)) if numbers is None else numbers
    half_steps = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
    edges = np.concatenate([places[:1] - half_steps[0], places[:-1] + half_steps, places[-1:] + half_steps[-1]])
    handles = [
        ax.stairs(np.maximum(contributions, 0), edges, fill=True, color=FOR, alpha=0.7),
        ax.stairs(np.minimum(contributions, 0), edges, fill=True, color=AGAINST, alpha=0.7),
    ]
    ax.axhline(0, color="grey", linewidth=0.8)
    ax.set(xlim=(edges[0], edges[-1]), xlabel="Column", ylabel="Contribution to the score")
    if names is not None and numbers is None:
        n_ticks = max(2, min(8, 50 // (max(map(len, names)) + 2)))  # about 50 characters fit along the axis
        ticks = np.unique(np.linspace(0, len(names) - 1, n_ticks).round().astype(int))
        ax.set_xticks(ticks, [names[j] for j in ticks], parse_math=False)
    beside = ax.twinx()
    handles += beside.plot(places, values, color="black", linewidth=1)
    beside.set_ylabel("The row's value")
    canvas.legend(ax, handles, ["for", "against", "the row"], loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=3)
    return ax


def _by_channel(ax: Any, contributions: np.ndarray, values: np.ndarray, names: list[str] | None, count: int) -> Any:
    """The subplots have one scale of contributions, so that channels can be compared."""
    drawn = np.sort(np.argsort(-np.abs(contributions).sum(axis=1), kind="stable")[:count])
    n_steps = np.flatnonzero(~np.isnan(values).all(axis=0)).max(initial=0) + 1
    edges, limit = np.arange(n_steps + 1) - 0.5, 1.1 * np.abs(contributions).max(initial=0) or 1
    ax = canvas.axes(ax, (7.2, 1.6 + 1.1 * len(drawn)))
    ax.set_axis_off()
    for place, channel in enumerate(drawn[::-1]):
        inset = ax.inset_axes([0, place / len(drawn), 1, 0.9 / len(drawn)])
        own = np.resize(contributions[channel], n_steps)
        handles = [
            inset.stairs(np.maximum(own, 0), edges, fill=True, color=FOR, alpha=0.7),
            inset.stairs(np.minimum(own, 0), edges, fill=True, color=AGAINST, alpha=0.7),
        ]
        # The curve is drawn to fill its subplot, whatever its units.
        curve = values[channel, :n_steps] * unit_scale(np.nan_to_num(values[channel]))
        low, high = np.fmin.reduce(curve, initial=np.nan), np.fmax.reduce(curve, initial=np.nan)
        handles += inset.plot((curve - (low + high) / 2) / (high - low or 1) * 1.8 * limit, color="black", linewidth=1)
        name = f"channel {channel}" if names is None else names[channel]
        inset.set_ylabel(f"{name}\n{own.sum():+.2f}", parse_math=False)
        inset.set(xlim=(edges[0], edges[-1]), ylim=(-limit, limit))
        inset.tick_params(labelbottom=place == 0, labelsize="small")
    others = np.delete(contributions, drawn, axis=0)
    ax.child_axes[0].set_xlabel(f"Step ({len(others)} other channels: {others.sum():+.2f})" if len(others) else "Step")
    labels = ["for", "against", "the window, not to scale"]
    canvas.legend(ax, handles, labels, loc="lower right", bbox_to_anchor=(1, 1), fontsize="small")
    return ax
