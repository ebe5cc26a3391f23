"""The slopes behind `explain`, before `settle` forces an explanation to add up and so hides a wrong one."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rpe
from rpe._auto.parts.part import SCORE_LIMIT, LinearPart
from rpe._scoring.explanation import as_outputs

FOLDER = Path(__file__).parents[1] / "saving" / "saved" / "v2" / "wide"
#: Ordinary rows, and last a blank and a row far out.
ROWS = np.array(json.loads((FOLDER / "mixture-kernels.json").read_text())["rows"])
N_ORDINARY = 6
LINEAR_IN_THE_ROW = ("LinearPart on raw", "KernelRidge on raw")
SMOOTH_PARTS, VOTING_PARTS, VIEWS = [], [], []

for name in ("kernels", "no-rows", "ensembles"):
    mixture = rpe.load(FOLDER / f"mixture-{name}.rpe")._contents.scorer
    # The jitter keeps whole counts off the corners of the clipped, presence and root views.
    rows = mixture.kept.read(ROWS + np.random.default_rng(0).uniform(0.1, 0.4, ROWS.shape))
    for part in mixture.parts:
        ensemble = getattr(part, "ensemble", None)
        kind = type(part if ensemble is None else ensemble.members).__name__
        case = pytest.param(part, part.view.transform(rows), id=f"{kind} on {part.view.name}")
        (VOTING_PARTS if kind == "NeighborMembers" else SMOOTH_PARTS).append(case)
    if name == "kernels":
        VIEWS += [pytest.param(view, rows, id=view.name) for view, _ in mixture.by_view]


def outputs(part, seen):
    return as_outputs(part.class_scores(np.ascontiguousarray(seen)))


def split_change(part, seen, baseline):
    """The change in the part's outputs as its slopes give it, and as it is."""
    by_slopes = (part.slopes(seen, baseline) * (seen - baseline)[:, None]).sum(axis=2)
    return by_slopes, outputs(part, seen) - outputs(part, baseline)


@pytest.mark.parametrize(("part", "seen"), SMOOTH_PARTS)
def test_over_a_short_step_a_parts_slopes_are_its_gradient(part, seen):
    """The gradient is checked along other directions than the step, along which any secant would be right."""
    ordinary = seen[:N_ORDINARY]
    middle = ordinary.mean(axis=0, keepdims=True)
    steps = 1e-4 * ordinary.std(axis=0) * np.random.default_rng(0).standard_normal((9, seen.shape[1]))
    slopes = part.slopes(middle + steps[:1], middle - steps[:1])[0]
    expected = (outputs(part, middle + steps[1:]) - outputs(part, middle - steps[1:])) / 2
    assert np.abs(expected).max() > 1e-9
    np.testing.assert_allclose(steps[1:] @ slopes.T, expected, rtol=0, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize(("part", "seen"), SMOOTH_PARTS)
def test_over_a_long_step_a_parts_slopes_give_the_change_in_its_scores(part, seen):
    found, expected = split_change(part, seen, seen[:N_ORDINARY].mean(axis=0, keepdims=True))
    # With three classes a member's log odds are not quadratic, and its slope is capped where they nearly cancel.
    allowed = 0.05 * part.weight if hasattr(part, "ensemble") else 1e-7
    np.testing.assert_allclose(found, expected, rtol=0, atol=allowed)
    assert np.quantile(np.abs(found - expected), 0.75) < 1e-7


@pytest.mark.parametrize(("part", "seen"), VOTING_PARTS)
def test_the_slopes_of_neighbours_give_most_of_the_change_in_their_votes(part, seen):
    """A kNN member has no gradient, and is read as a Gaussian one that is only near to it."""
    found, expected = split_change(part, seen, seen[:N_ORDINARY].mean(axis=0, keepdims=True))
    assert np.abs(found - expected).sum() < 0.5 * np.abs(expected).sum()


@pytest.mark.parametrize(("part", "seen"), [case for case in SMOOTH_PARTS if case.id in LINEAR_IN_THE_ROW])
def test_slopes_stop_at_the_limit_of_the_scores(part, seen):
    baseline = seen[:N_ORDINARY].mean(axis=0, keepdims=True)
    far = baseline + 1000 * (seen[:N_ORDINARY] - baseline)
    weight = part.weight if isinstance(part, LinearPart) else part.weights.sum()
    assert np.abs(part.class_scores(far)).max() == pytest.approx(SCORE_LIMIT * weight)
    np.testing.assert_allclose(*split_change(part, far, baseline), rtol=0, atol=1e-7)


def test_a_linear_and_a_gaussian_kernel_in_one_part_reach_the_limit_together():
    part, seen = next(case.values for case in SMOOTH_PARTS if case.id == "KernelRidge on standardised")
    steep = replace(part, coefficients=50 * part.coefficients)
    assert steep.gammas[0] == 0 < steep.gammas[1]
    assert np.abs(steep.class_scores(seen)).max() == pytest.approx(SCORE_LIMIT * steep.weights.sum())
    np.testing.assert_allclose(*split_change(steep, seen[1:], seen[:1]), rtol=0, atol=1e-6)


@pytest.mark.parametrize(("view", "rows"), [case for case in VIEWS if "convolutions" not in case.id])
def test_over_a_short_step_a_view_gives_each_column_its_gradient_times_its_step(view, rows):
    rng, middle = np.random.default_rng(0), rows[:1]
    step = 1e-7 * rng.standard_normal(middle.shape)
    slopes = rng.standard_normal((1, 2, view.width(middle.size)))
    one_at_a_time = np.diag(step[0])
    expected = slopes[0] @ (view.transform(middle + one_at_a_time) - view.transform(middle - one_at_a_time)).T
    found = view.attribute(middle + step, middle - step, slopes)[0]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize(("view", "rows"), VIEWS)
def test_a_view_gives_a_local_change_to_the_columns_that_changed(view, rows):
    """Convolutions count responses and have no gradient, so this is their check."""
    baseline, row = rows[:1], rows[:1].copy()
    row[0, 40:50] /= 100
    row[0, 50:60] += (baseline.sum() - row.sum()) / 10  # the row's mean stays as it was
    change = view.transform(row) - view.transform(baseline)
    values = view.attribute(row, baseline, np.sign(change)[:, None])[0, 0]
    assert values.sum() == pytest.approx(np.abs(change).sum(), rel=1e-5)
    # A difference of neighbours belongs to both, which reaches one column further on each side.
    assert np.abs(np.delete(values, range(39, 61))).sum() <= 1e-6 * np.abs(values).sum()
