"""With real signal, each class's held-out recall is what new subjects get, and balanced classes fare alike."""

import numpy as np
import pytest

from reference.audit import EVERY_CELL, recalls

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

QUICK = [
    ("rare, narrow", "auto", "balanced"),
    ("rare, narrow", "lda", "balanced"),
    ("large groups in one class", "auto", "balanced"),
]


@pytest.mark.parametrize(("design", "setting", "class_weight"), QUICK)
def test_held_out_recall_is_that_of_new_subjects(design, setting, class_weight):
    held_out, fresh = recalls(design, setting, class_weight, count=6, signal=1.2)
    np.testing.assert_allclose(held_out, fresh, atol=0.15)
    assert fresh.min() > 0.55


@pytest.mark.large
@pytest.mark.parametrize(("design", "setting", "class_weight"), EVERY_CELL)
def test_held_out_recall_is_that_of_new_subjects_in_every_cell(design, setting, class_weight):
    held_out, fresh = recalls(design, setting, class_weight, count=12, signal=1.2)
    # These settings learn from folds of fewer rows, so that one class's held-out recall can be well too low.
    in_folds = setting in ("panel", "batches", "panel, batches", "refined")
    assert (held_out - fresh).max() < 0.17 and (fresh - held_out).max() < (0.3 if in_folds else 0.17)
