"""The report's figures, each an SVG image inside the page."""

import io
import math
import re
import warnings
from base64 import b64encode
from collections.abc import Callable
from typing import Any

from rpe._evaluation.result import Evaluation
from rpe._plot import evaluation as plots
from rpe._plot.report.html import Markup, tag

try:
    from matplotlib import style
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("A report needs Matplotlib: pip install matplotlib") from error

#: The caller's own style may be dark, or need TeX. Text stays text, so the browser finds a font for any script.
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rpe",
    "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.markersize": 4,
}
#: Inches, for a figure that shares the page's width with another, and for one that fills it.
HALF, WIDTH = (4.0, 3.8), 8.4
#: A longer name would squeeze its plot. The tables have it whole.
LONGEST_NAME = 28
#: Small plots of each class, in a row and in all.
ACROSS, MOST_PANELS = 5, 20


def picture(draw: Callable[[Any], Any], size: tuple[float, float], what: str, caption: str) -> Markup:
    """`draw` is given an empty figure."""
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, svg = Figure(size, layout="constrained"), io.StringIO()
        draw(figure)
        for ax in figure.axes:
            for axis in (ax.xaxis, ax.yaxis):
                if any(len(each.get_text()) > LONGEST_NAME for each in axis.get_ticklabels()):
                    axis.set_ticklabels([_shortened(each.get_text()) for each in axis.get_ticklabels()])
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    readable = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", svg.getvalue())  # XML forbids these
    source = "data:image/svg+xml;base64," + b64encode(readable.encode(errors="replace")).decode()
    return tag("figure", tag("img", src=source, alt=what), tag("figcaption", tag("b", what, ". "), caption))


def _shortened(name: str, longest: int = LONGEST_NAME) -> str:
    """Its two ends, since names often share a start."""
    return name if len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"


def of_one(
    plot: Callable[..., Any], result: Evaluation, label: Any, what: str, caption: str, **settings: Any
) -> Markup:
    """One class's curve. The page names the class, so the legend need not."""

    def draw(figure: Any) -> None:
        ax = plot(result, label=label, name="model", ax=figure.subplots())
        ax.set(title="", **settings)
        if plot is not plots.decision_curve:
            ax.get_legend().remove()

    return picture(draw, (6.4, 3.4) if plot is plots.decision_curve else HALF, what, caption)


def of_each(plot: Callable[..., Any], result: Evaluation, what: str, caption: str, **settings: Any) -> Markup:
    """A small plot for each class, against all others."""
    labels = result.classes[result._held_out.present].tolist()
    if len(labels) > MOST_PANELS:
        labels, caption = labels[:MOST_PANELS], f"{caption} These are the first {MOST_PANELS} classes."
    down = math.ceil(len(labels) / ACROSS)
    across = math.ceil(len(labels) / down)

    def draw(figure: Any) -> None:
        for number, label in enumerate(labels, 1):
            ax = plot(result, label=label, ax=figure.add_subplot(down, across, number))
            ax.set(**settings)
            figure.supxlabel(ax.get_xlabel(), fontsize="medium")
            figure.supylabel(ax.get_ylabel(), fontsize="medium")
            ax.set(xlabel="", ylabel="", xticks=[0, 0.5, 1])
            ax.locator_params("y", nbins=3)
            ax.set_title(_shortened(str(label), 100 // across), fontsize="medium", parse_math=False)
            ax.get_legend().remove()

    return picture(draw, (WIDTH, 0.4 + down * WIDTH / max(across, 3)), what, caption)


def confusion(result: Evaluation, caption: str) -> Markup:
    side = min(2.4 + 0.42 * len(result.classes), WIDTH)
    return picture(
        lambda figure: plots.confusion(result, ax=figure.subplots()), (side, side), "Confusion matrix", caption
    )
