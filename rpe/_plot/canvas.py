"""Axes, and text that is shown as typed."""

from collections.abc import Iterable
from typing import Any

#: Beyond this many classes, colours repeat and a legend would cover the plot.
MOST_IN_LEGEND = 10


def axes(ax: Any, size: tuple[float, float] = (6.4, 4.2)) -> Any:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("rpe.plot needs Matplotlib: pip install matplotlib") from error
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def legend(ax: Any, handles: list[Any], labels: Iterable[Any], **options: Any) -> None:
    """Labels are set afterwards, since Matplotlib would read dollar signs and leading underscores as markup."""
    box = ax.legend(handles, ["?"] * len(handles), frameon=False, **options)
    for text, label in zip(box.get_texts(), labels):
        text.set(text=str(label), parse_math=False)


def column_name(names: Any, column: int) -> str:
    return f"column {column}" if names is None else names[column]


def bars(ax: Any, names: list[str], values: Any, axis_label: str, **style: Any) -> Any:
    """The first name on top."""
    ax = axes(ax, (6.4, 1.2 + 0.25 * len(names)))
    ax.barh(range(len(names)), values, **style)
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set(xlabel=axis_label, ylim=(max(len(names), 1) - 0.4, -0.6))
    return ax
