"""Brings the attributes of an estimator that an earlier release pickled up to the current ones."""

import numpy as np

from rpe._io.old.importances import legacy_importances
from rpe._io.old.mixture import LegacyMixture
from rpe._scoring.fields import State
from rpe._serving.contents import contents_of


def upgrade_estimator(attributes: State) -> State:
    attributes = dict(attributes)
    if "_summary_" in attributes:  # a self-tuning classifier of 0.1.0
        attributes.setdefault("keep_rows", True)
        mixture = contents_of(attributes["model_"]).scorer
        assert isinstance(mixture, LegacyMixture)
        attributes["_importances_"] = legacy_importances(mixture, *attributes.pop("_summary_"))
    if "_deviation_" in attributes:  # an ensemble
        attributes["_identical_"] = np.zeros((2, 0), np.int64)
    return attributes
