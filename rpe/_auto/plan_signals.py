"""The views for columns that are neighbours in time or wavelength, and for windows."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from rpe._auto.members.sparse_ridge import SparseRidgeLearner
from rpe._auto.survey import Survey, ViewPlan, fixed
from rpe._auto.views.derivative import Derivative
from rpe._auto.views.filters import draw_convolutions
from rpe._auto.views.raw import Raw
from rpe._auto.views.standardised import Standardised
from rpe._auto.views.summaries import fit_summaries
from rpe._inputs.layout import Layout

#: The convolutions that are tried. Another pooling gains more than more packs of one pooling do, at the same cost.
CONVOLUTIONS: dict[str, dict[str, Any]] = {
    "wins": {"pooling": "wins", "n_packs": 32, "smoothed": True},
    "extremes": {"pooling": "extremes", "n_packs": 32, "smoothed": True},
    "runs": {"pooling": "runs", "n_packs": 12, "smoothed": False},
    "fractions": {"pooling": "fractions", "n_packs": 16, "smoothed": True},
    "levels": {"pooling": "fractions", "n_packs": 12, "smoothed": True, "centred": False},
}
#: The packs grow as the square root of the channels beyond FEW_CHANNELS, to at most MOST_GROWTH times as many. More
#: would read each channel more often, and widen the kernels' rows.
FEW_CHANNELS, MOST_GROWTH = 8, 3
#: Shorter channels than this have few dilations to offer, and get fewer packs in proportion, but at least half.
SHORT = 64


def _convolutions(s: Survey, name: str, suffix: str = "", **where: Any) -> ViewPlan:
    settings = CONVOLUTIONS[name] | where
    n_channels, length = s.layout[:2] if s.layout else (1, s.n_kept)
    growth = np.clip(np.sqrt(n_channels / FEW_CHANNELS), 1, MOST_GROWTH) * np.clip(length / SHORT, 0.5, 1)
    draw = partial(draw_convolutions, **settings | {"n_packs": round(settings["n_packs"] * growth)})
    return ViewPlan(f"convolutions: {name}{suffix}", draw, s.kernels("Gaussian"))


def plan_maybe_ordered(s: Survey) -> list[ViewPlan]:
    """For columns that may be ordered. If they are not, these win no weight."""
    return [_convolutions(s, "fractions"), _convolutions(s, "runs")]


def plan_signals(s: Survey) -> list[ViewPlan]:
    narrow = int(np.clip(s.n_kept // 100, 7, 15)) | 1
    derivatives = [
        Derivative(order=order, window=window, unit_variance=unit_variance)
        for order, window, unit_variance in product((1, 2), (narrow, 3 * narrow), (False, True))
        if s.aligned and 2 * window < s.n_kept
    ]
    return [
        *(_convolutions(s, name) for name in CONVOLUTIONS),
        *(fixed(view, s.kernels("Gaussian")) for view in derivatives),
    ]


def plan_windows(s: Survey, layout: Layout) -> list[ViewPlan]:
    """All that windows get: convolutions across the channels, summaries of each, and the whole row as a table."""
    n_channels, length, unequal = layout
    view_plans = [_convolutions(s, name, shape=(n_channels, length)) for name in CONVOLUTIONS]
    if unequal:
        own_rate = {"shape": (2 * n_channels, length), "first_channel": n_channels}
        view_plans += [_convolutions(s, name, " at their own rate", **own_rate) for name in ("fractions", "extremes")]
    few_columns = s.ensemble("lda", "axis", d=2, n_blocks=64, n_candidates=32)
    kernels = s.kernels("Gaussian")
    return [
        *view_plans,
        fixed(Standardised(), [*s.kernels(), SparseRidgeLearner()]),
        fixed(Raw(), kernels),
        ViewPlan("summaries", partial(fit_summaries, layout=layout), [*kernels, SparseRidgeLearner(), *few_columns]),
    ]
