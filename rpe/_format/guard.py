"""The saved form of the guard against broken rows."""

import numpy as np

from rpe._format.fields import Fields, require
from rpe._models.guard import Guard
from rpe._models.scorer import Scorer


def read_guard(fields: Fields, scorer: Scorer) -> Guard:
    require(scorer.gives_logits, "this kind of model cannot have a guard")
    bounds = {name: fields.number(name, 0, np.finfo(float).max) for name in ("least_size", "most_size", "least_spread")}
    return Guard(
        length=fields.integer("length", 1, scorer.n_features),
        log_priors=fields.array("log_priors", "f8", (scorer.n_classes,), -1000, 0),
        **bounds,
    )
