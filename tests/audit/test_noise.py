"""With labels that mean nothing, held-out scores are at chance, and new subjects get no confidence.

The quick cells are those where settings have met and failed. `pytest -m large tests/audit` crosses them all.
"""

import numpy as np
import pytest

from reference.audit import EVERY_CELL, on_noise

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

QUICK = [
    ("rare", "auto", "balanced"),
    ("rare", "lda", "balanced"),
    ("five classes", "auto", "balanced"),
    ("large groups in one class", "auto", "balanced"),
    ("large groups in one class", "knn", "balanced"),
    ("loose groups in one class", "auto", None),
    ("a few large, loose groups", "auto", None),
    ("gaps", "ordered", "balanced"),
    ("windows", "auto", "balanced"),
    ("counts", "refined", "balanced"),
]


@pytest.mark.usefixtures("small_mixture")
def test_noise_is_at_chance():
    """One study's AUC has a standard deviation of about 0.1. The bounds are three standard errors of the means."""
    areas, excess_losses = np.transpose([on_noise(*cell, count=6) for cell in QUICK])
    assert [cell for cell, area in zip(QUICK, areas) if abs(area - 0.5) > 0.125] == []
    assert areas.mean() == pytest.approx(0.5, abs=0.04) and excess_losses.max() < 0.1


@pytest.mark.large
@pytest.mark.parametrize(("design", "setting", "class_weight"), EVERY_CELL)
def test_noise_is_at_chance_in_every_cell(design, setting, class_weight):
    area, excess_loss = on_noise(design, setting, class_weight, count=16)
    assert 0.35 < area < 0.62 and excess_loss < 0.12
