"""The legend of axes on which several results may be drawn, one call after another."""

from typing import Any, NamedTuple

from rpe._evaluation.result import Evaluation
from rpe._plot import canvas


class Curve(NamedTuple):
    """What a line shows. The line carries it, for later calls to find."""

    result: Evaluation
    label: Any
    name: str | None  #: the caller's
    note: str  #: what the title says, for as long as the axes are not shared


def mark(line: Any, result: Evaluation, k: int, name: str | None, note: str = "") -> None:
    line.rpe_curve = Curve(result, result.classes.tolist()[k], name, note)


def on(ax: Any) -> dict[Any, Curve]:
    return {line: line.rpe_curve for line in ax.lines if hasattr(line, "rpe_curve")}


def _names(curves: list[Curve]) -> list[str | None]:
    """Results of like classifiers are numbered. A lone result needs no name."""
    results = {each.result: each.result._source.name or "result" for each in curves}
    taken = list(results.values())
    for number, (result, name) in enumerate(results.items(), 1):
        results[result] = f"{name} {number}" if taken.count(name) > 1 else name
    return [results[each.result] if each.name is None and len(results) > 1 else each.name for each in curves]


def legend(ax: Any, place: str, also: tuple[str, ...] = ()) -> None:
    """Each curve by what sets it apart, and then the lines that have the labels `also`."""
    lines, curves = list(on(ax)), list(on(ax).values())
    classes_differ, texts = len({each.label for each in curves}) > 1, []
    for line, curve, name in zip(lines, curves, _names(curves)):
        words = [name] * (name is not None) + [curve.label] * (name is None or classes_differ)
        texts.append(", ".join(map(str, words)) + (f"\n{curve.note}" if curve.note and len(curves) > 1 else ""))
        line.set_label(texts[-1])
    others = {line.get_label(): line for line in ax.lines if line.get_label() in also and line not in lines}
    if len(lines) <= canvas.MOST_IN_LEGEND:
        canvas.legend(ax, [*lines, *others.values()], [*texts, *others], loc=place)
    elif ax.get_legend():
        ax.get_legend().remove()
