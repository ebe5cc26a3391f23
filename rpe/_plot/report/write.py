"""Reads the arguments of `Evaluation.save_report`, and writes the page."""

import datetime
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rpe import __version__
from rpe._evaluation.result import Evaluation
from rpe._evaluation.strata import Stratum, measure_strata, read_strata
from rpe._evaluation.thresholds import class_number
from rpe._inputs.containers import columns_of, headings_of, is_frame
from rpe._plot.report import html, sections
from rpe._plot.report.html import tag

#: Shown where the caller has chosen none.
USUAL_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5)


def write_report(
    result: Evaluation,
    path: str | os.PathLike[str],
    title: str | None,
    label: Any,
    threshold: float | None,
    prevalence: float | None,
    strata: Any,
) -> None:
    is_chosen = threshold is not None or prevalence is not None
    k = class_number(result.classes, label) if is_chosen or label is not None or len(result.classes) == 2 else None
    if k is not None and k not in result._held_out.present:
        raise ValueError(f"The cohort has no row of {label!r}, so the report cannot be about that class.")
    points = []
    if k is not None and (is_chosen or result.brier is not None):
        thresholds = USUAL_THRESHOLDS if threshold is None else [threshold]
        points = [result.at(each, label=label, prevalence=prevalence) for each in thresholds]
    chosen, measures = None if threshold is None else points[0], sections.overall(result, k)
    columns = _subgroups(result, strata, threshold, label)

    kind = "Validation of a locked model" if result._source.is_frozen else "Evaluation of a classifier"
    about = f"{len(result.classes)} classes" if k is None else f"Detecting “{result.classes.tolist()[k]}”"
    facts = [kind] * (title is not None) + [about, f"{round(result.confusion.sum()):,} samples"]
    facts += [str(datetime.date.today()), f"rpe {__version__}"]
    text = html.page(
        kind if title is None else title,
        tag("header", tag("h1", kind if title is None else title), tag("p", " · ".join(facts))),
        sections.summary(result, k, measures, chosen),
        sections.cohort(result),
        sections.method(result),
        sections.performance(result, k, measures),
        sections.clinical_use(result, k, points),
        sections.classes(result),
        sections.subgroups(result, k, columns, measures, chosen),
        sections.batches(result),
        sections.features(result),
    )
    Path(path).write_bytes(text.encode(errors="replace"))


def _subgroups(result: Evaluation, strata: Any, threshold: Any, label: Any) -> list[tuple[str, list[Stratum]]]:
    """Each column's name, and its strata."""
    if isinstance(strata, Mapping):
        given = list(strata.items())
    elif is_frame(strata):
        given = list(zip(headings_of(strata) or (), columns_of(strata)))
    else:
        given = [] if strata is None else [(getattr(strata, "name", None) or "Subgroup", strata)]
    read = [(str(name), read_strata(values, result._source)) for name, values in given]
    held_out, classes = result._held_out, result.classes
    return [(name, measure_strata(held_out, classes, *each, threshold, label)) for name, each in read]
