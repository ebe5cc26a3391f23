"""The ranks behind typicality's p-values."""

import json
from pathlib import Path

import numpy as np

import rpe
from reference.samples import blobs

SAVED = Path(__file__).parents[1] / "models" / "saved" / "v2"


def test_merging_the_held_out_scores_can_only_raise_a_p_value(small_mixture, monkeypatch):
    def p_values(n_levels):
        monkeypatch.setattr("rpe._fit.mixture.novelty.N_LEVELS", n_levels)
        estimator = rpe.AutoRPEnsembleClassifier(keep_rows=False, random_state=0).fit(*blobs(40, 5))
        return estimator.typicality(blobs(100, 5, seed=1)[0])

    rise = p_values(n_levels=8) - p_values(n_levels=40)
    assert rise.min() > -1e-12 and 0 < rise.max() < 5 / 41


def test_a_saved_model_keeps_the_p_values_that_it_had():
    """They are rebuilt from the file's 40 rows. Blends of two rows pass through many ranks, so a small change shows."""
    rows = np.array(json.loads((SAVED / "wide" / "mixture-kernels.json").read_text())["rows"])
    blends = rows[0] + np.linspace(-0.2, 1.2, 300)[:, None, None] * (rows[1:6] - rows[0])
    model = rpe.load(SAVED / "wide" / "mixture-kernels.rpe")
    rank_sums = [41 * model.typicality(each).sum() for each in blends.swapaxes(0, 1)]
    np.testing.assert_allclose(rank_sums, [8587, 9630, 10413, 9967, 9901], rtol=0, atol=1.5)  # as 0.2.0 gave them
