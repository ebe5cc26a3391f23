"""The report's sections. `k` numbers the class that the page is about, or is None for each of three or more."""

from typing import Any

import numpy as np

from rpe._evaluation import metrics
from rpe._evaluation.estimate import Estimate
from rpe._evaluation.result import BATCH_MEASURES, Evaluation
from rpe._evaluation.strata import Stratum
from rpe._evaluation.thresholds import THRESHOLD_MEASURES, OperatingPoint
from rpe._plot import evaluation as plots
from rpe._plot.report import html, pictures, wording
from rpe._plot.report.html import Markup, tag
from rpe._plot.report.wording import MEANINGS, MEASURES, cell, number, percent

#: As many as a reader will look through.
MOST_FEATURES = 12
#: The measures of a stratum, where it has them. With a threshold, the last two make room for its measures.
OF_STRATA = ("auc", "calibration_slope", "observed_over_expected", "brier", "balanced_accuracy")

ROC_AXES = {"xlabel": "1 \u2212 specificity", "ylabel": "Sensitivity"}
ROC = "Each point is one threshold. The nearer the top left corner, the better. The diagonal is chance."
CALIBRATION = (
    "Samples are grouped by their predicted probability. On the diagonal, the class was as common as predicted. Bars "
    "are 95% intervals."
)
DECISION = (
    "The model helps at thresholds where its curve is above those of treating all (dashed) and treating none (dotted)."
)


def overall(result: Evaluation, k: int | None) -> dict[str, Estimate]:
    """The measures of all samples that the classifier can give, in the page's order."""
    found = {name: getattr(result, name) for name in MEANINGS}
    for name, each in found.items():
        if isinstance(each, dict):
            found[name] = None if k is None else each[result.classes.tolist()[k]]
    if k is not None and len(result.classes) > 2:
        found["auc"] = metrics.auc(result._held_out, k)
    return {name: each for name, each in found.items() if each is not None}


def _share(result: Evaluation, k: int) -> float:
    return result.confusion[k].sum() / result.confusion.sum()


def summary(result: Evaluation, k: int | None, measures: dict[str, Estimate], point: OperatingPoint | None) -> Markup:
    leading = [name for name in OF_STRATA if name in measures] + ["accuracy"]
    cards = {name: measures[name] for name in leading[: 3 if point else 4]}
    cards |= {name: getattr(point, name) for name in ("sensitivity", "specificity") if point}
    boxes = []
    for name, estimate in cards.items():
        value, interval = wording.parts(name, estimate)
        at = f" at {percent(point.threshold)}" if point and name in THRESHOLD_MEASURES else ""
        boxes.append(tag("div", tag("span", MEASURES[name][0], at), tag("b", value), tag("small", interval)))
    label = None if k is None else result.classes.tolist()[k]
    sentences = [
        result._source.caution,
        wording.discrimination(measures["auc"], label) if "auc" in measures else None,
        wording.calibration_of_each(result) if k is None else wording.calibration(result, k),
        wording.in_practice(point, point.prevalence or _share(result, k)) if point and k is not None else None,
        "The model gives no probabilities, so calibration and clinical use are not assessed." * (result.brier is None),
        wording.few_subjects(result, k),
    ]
    boxed = tag("div", *boxes, class_="cards")
    return html.section(
        "Summary",
        boxed,
        html.note("Under each value is its 95% confidence interval."),
        html.bullets(filter(None, sentences)),
    )


def cohort(result: Evaluation) -> Markup:
    held_out = result._held_out
    sides = [(label, held_out.truth == k) for k, label in enumerate(result.classes.tolist())]
    counts = [
        (name, len(np.unique(held_out.rows[side])), len(np.unique(held_out.groups[side])))
        for name, side in [*sides, (tag("b", "All"), held_out.truth >= 0)]
    ]
    _, n_rows, n_groups = counts[-1]
    rows = [[name, f"{n:,}", number(n / n_rows, ".1%"), f"{m:,}"][: 3 + (n_groups < n_rows)] for name, n, m in counts]
    said = "Each sample is taken to be from a different subject."
    if n_groups < n_rows:
        said = "Samples of one subject are not independent, so the intervals count subjects."
        if result._source.name is not None and not result._source.groups_given:
            said += " Subjects were not given: samples that are identical or nearly so were taken to be from one."
    head = ["Class", "Samples", "Share", "Subjects"][: len(rows[0])]
    return html.section("Cohort", html.table(head, rows), html.note(said))


def performance(result: Evaluation, k: int | None, measures: dict[str, Estimate]) -> Markup:
    shares = result.confusion.sum(axis=1) / result.confusion.sum()
    unskilled = (1 - shares @ shares) / (2 if len(shares) == 2 else 1)
    meanings = MEANINGS | {"brier": f"{MEANINGS['brier']} Giving every sample the class shares scores {unskilled:.3f}."}
    rows = [[MEASURES[name][0], cell(name, each), meanings[name]] for name, each in measures.items()]
    curves: list[tuple[Any, str, str, dict[str, str]]] = []
    if result.auc is not None:
        curves.append((plots.roc, "ROC curve", ROC, ROC_AXES))
    if result.brier is not None:
        curves.append((plots.calibration, "Calibration", CALIBRATION, {}))
    if k is None:
        figures = html.join(*(pictures.of_each(plot, result, *words, **axes) for plot, *words, axes in curves))
    else:
        label = result.classes.tolist()[k]
        figures = html.beside(*(pictures.of_one(plot, result, label, *words, **axes) for plot, *words, axes in curves))
    table = html.table(["Measure", "Value", "What it means"], rows, prose=True)
    return html.section("Discrimination and calibration", table, figures)


def clinical_use(result: Evaluation, k: int | None, points: list[OperatingPoint]) -> Markup | None:
    if result.brier is None:
        return None
    meaning = (
        "A threshold weighs the two errors: at 20%, one case found is worth four false alarms. Net benefit is the "
        "cases found for each sample tested, less the false alarms at that weight."
    )
    if k is None:
        figure = pictures.of_each(plots.decision_curve, result, "Decision curves", DECISION)
        return html.section("Clinical use", tag("p", meaning), figure)
    label, prevalence = points[0].label, points[0].prevalence or _share(result, k)
    rows = []
    for point in points:
        t = point.threshold
        of_all = number(prevalence - (1 - prevalence) * t / (1 - t), ".3f") if t < 1 else "\u2013"
        rows.append([percent(t), *(cell(name, getattr(point, name)) for name in THRESHOLD_MEASURES), of_all])
    head = ["Threshold", *(MEASURES[name][0] for name in THRESHOLD_MEASURES), "Net benefit of treating all"]
    whose = "this cohort's" if points[0].prevalence is None else "an assumed"
    where = f"Predictive values and net benefit are at {whose} prevalence of {number(prevalence, '.1%')}."
    picked = " A threshold that is picked from this table will do less well on new samples." * (len(points) > 1)
    own = "" if points[0].prevalence is None else " It is drawn at this cohort's own prevalence."
    return html.section(
        "Clinical use",
        tag("p", f"A sample is positive if its probability of “{label}” is at least the threshold. {meaning}"),
        html.table(head, rows),
        html.note(where + picked),
        pictures.of_one(plots.decision_curve, result, label, "Decision curve", DECISION + own),
    )


def classes(result: Evaluation) -> Markup:
    labels, by_label = result.classes.tolist(), {"recall": result.recall}
    if len(labels) > 2:
        if result.auc is not None:
            by_label["auc"] = {label: metrics.auc(result._held_out, k) for k, label in enumerate(labels)}  # type: ignore[misc]
        names = ("average_precision", "calibration_slope", "observed_over_expected")
        by_label |= {name: each for name in names if (each := getattr(result, name))}
    rows = [[label, *(cell(name, each[label]) for name, each in by_label.items())] for label in labels]
    table = html.table(["Class", *(MEASURES[name][0] for name in by_label)], rows)
    repeats = " Counts are means over the repeats." * bool((result.confusion % 1).any())
    figure = pictures.confusion(result, f"Percentages are of the true class.{repeats}")
    said = (
        "Here each sample gets the class that the model itself names, usually the most probable. No threshold is set."
    )
    both = html.beside(figure, table) if len(labels) == 2 else html.join(table, figure)
    return html.section("Each class", tag("p", said), both)


def subgroups(
    result: Evaluation,
    k: int | None,
    columns: list[tuple[str, list[Stratum]]],
    measures: dict[str, Estimate],
    point: OperatingPoint | None,
) -> Markup | None:
    if not columns:
        return None
    names = [name for name in OF_STRATA if name in measures]
    names = [*names[:3], "sensitivity", "specificity"] if point else names
    head = [
        "Samples",
        *[f"Of “{result.classes.tolist()[k or 0]}”"] * (k is not None),
        *(MEASURES[name][0] for name in names),
    ]
    tables, lines = [], []
    for column, strata in columns:
        rows = []
        for name, own, found in strata:
            name = "(missing)" if name is None else name
            counts = [own.rows] + [own.rows[own.truth == k]] * (k is not None)
            rows.append(
                [name, *(f"{len(np.unique(each)):,}" for each in counts), *(cell(each, found[each]) for each in names)]
            )
            lines.append((f"{column}: {name}", found[names[0]]))
        tables.append(html.table([column, *head], rows))

    def draw(figure: Any) -> None:
        ax = plots.forest(
            figure.subplots(), [each[0] for each in lines], [each[1] for each in lines], measures[names[0]].value
        )
        ax.set_xlabel(MEASURES[names[0]][0])

    caption = (
        "Bars are 95% intervals, and the dotted line is the whole cohort. Small subgroups differ widely by chance."
    )
    size = (6.4, 0.7 + 0.24 * len(lines))
    figure = pictures.picture(draw, size, f"{MEASURES[names[0]][0]} by subgroup", caption) if size[1] < 9 else None
    at = (
        html.note(f"Sensitivity and specificity are at the threshold of {percent(point.threshold)}.") if point else None
    )
    return html.section("Subgroups", *tables, at, figure)


def batches(result: Evaluation) -> Markup | None:
    if not result._batches:
        return None
    rows = [
        [each.name, f"{each.rows:,}", *(cell(name, getattr(each, name)) for name in BATCH_MEASURES)]
        for each in result._batches
    ]
    head = ["Batch", "Samples", *(MEASURES[name][0] for name in BATCH_MEASURES)]
    return html.section("Each batch, when it was left out", html.table(head, rows))


def features(result: Evaluation) -> Markup:
    if (table := result.features) is None:
        return html.section("Leading features", tag("p", "This model does not say how much it relies on each feature."))
    used = np.flatnonzero(np.nan_to_num(table["importance"]) + table["top"] > 0)[:MOST_FEATURES]
    is_numbered = table["feature"].dtype != object
    columns: dict[str, list[Any]] = {
        "Feature": [f"column {each}" if is_numbered else each for each in table["feature"][used]]
    }
    if not np.isnan(table["importance"]).all():
        columns["Share of importance"] = [number(each, ".1%") for each in table["importance"][used]]
    if any(each is not None for each in table["direction"][used]):
        columns["High values go with"] = ["\u2013" if each is None else each for each in table["direction"][used]]
    if not result._held_out.has_one_fit:
        columns["Fits that ranked it high"] = [f"{each:.0%}" for each in table["top"][used]]
    said = (
        f"The model relies most on these, of its {len(table['feature']):,} features. That does not make them causes, "
        "and a correlated feature might serve as well. A direction is the class with the highest mean in these data "
        "or, for a linear model of two classes, the sign of its coefficient."
    )
    return html.section("Leading features", tag("p", said), html.table(list(columns), list(zip(*columns.values()))))


def method(result: Evaluation) -> Markup:
    return html.section("Method", *(tag("p", each) for each in wording.method(result)))
