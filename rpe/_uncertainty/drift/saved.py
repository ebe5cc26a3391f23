"""The saved form of the training rows' summary."""

import numpy as np

from rpe._inputs.layout import Layout
from rpe._scoring.fields import BIG, Fields, State, require
from rpe._uncertainty.drift.measures import MEASURES, SUMMARIES
from rpe._uncertainty.drift.model import Baseline
from rpe._uncertainty.drift.sample import Sample
from rpe._uncertainty.typicality.model import Typicality

#: Means and deviations are saved as int16, in steps of this. It is far below what LEAST_VARIANCE lets the tests see.
STEP = 2.0**-12


def _in_steps(values: np.ndarray) -> np.ndarray:
    return np.rint(values / STEP).clip(-(2**15), 2**15 - 1).astype(np.int16)


def write_baseline(baseline: Baseline) -> State:
    """The last measure is left out if the training rows had no gaps."""
    means, variances, size = baseline.training
    means, deviations = _in_steps(means), _in_steps(np.sqrt(variances))
    kept = len(MEASURES) - (not means[-1].any() and not deviations[-1].any())
    return {
        **({} if baseline.layout is None else {"centre": baseline.centre, "scale": baseline.scale}),
        "means": means[:kept],
        "deviations": deviations[:kept],
        "size": size,
        "squared_covariances": baseline.squared_covariances,
        "nearness": baseline.nearness,
        "n_reference_rows": baseline.n_reference_rows,
    }


def read_baseline(fields: Fields, layout: Layout | None, typicality: object) -> Baseline:
    require(isinstance(typicality, Typicality), "'drift' needs a 'typicality' with a 'profile'")
    assert isinstance(typicality, Typicality)
    watched, centre, scale = typicality.profile.watched, typicality.profile.centre, typicality.profile.scale
    if layout is not None:
        centre = fields.array("centre", "f8", (layout.n_channels * len(SUMMARIES),))
        watched, scale = None, fields.array("scale", "f8", centre.shape, 0)
    means = fields.array("means", "i2", (None, len(centre)))
    require(len(MEASURES) - len(means) in (0, 1), "'means' has the wrong number of measures")
    deviations = fields.array("deviations", "i2", means.shape, 0)
    means, deviations = (np.pad(STEP * each, ((0, len(MEASURES) - len(each)), (0, 0))) for each in (means, deviations))
    return Baseline(
        layout=layout,
        watched=watched,
        centre=centre,
        scale=scale,
        training=Sample(means, deviations * deviations, fields.number("size", 1, BIG)),
        squared_covariances=fields.number("squared_covariances", 0, BIG),
        nearness=fields.number("nearness", 0, 1),
        n_reference_rows=fields.integer("n_reference_rows", 0),
    )
