"""The recipes for columns that are neighbours in time or wavelength, and for windows."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from rpe._fit.mixture.filters import draw_convolutions
from rpe._fit.mixture.situation import Recipe, Situation, fixed
from rpe._fit.mixture.sparse_ridge import SparseRidgeKind
from rpe._models.mixture.views.columnwise import Raw, Standardised
from rpe._models.mixture.views.derivative import Derivative
from rpe._models.mixture.views.summaries import Summaries
from rpe._models.stage.windows import Layout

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
#: Of a channel's typical variance. Quieter stretches than this are all alike to the summaries.
QUIET = 1e-6


def _convolutions(s: Situation, name: str, suffix: str = "", **where: Any) -> Recipe:
    settings = CONVOLUTIONS[name] | where
    n_channels, length = s.layout[:2] if s.layout else (1, s.n_kept)
    growth = np.clip(np.sqrt(n_channels / FEW_CHANNELS), 1, MOST_GROWTH) * np.clip(length / SHORT, 0.5, 1)
    draw = partial(draw_convolutions, **settings | {"n_packs": round(settings["n_packs"] * growth)})
    widths = ["Gaussian"] if s.layout else ["wide Gaussian", "Gaussian"]
    return Recipe(f"convolutions: {name}{suffix}", draw, s.kernels(*widths))


def plan_maybe_ordered_recipes(s: Situation) -> list[Recipe]:
    """For columns that may be ordered. If they are not, these win no weight."""
    return [_convolutions(s, "fractions"), _convolutions(s, "runs")]


def plan_signal_recipes(s: Situation) -> list[Recipe]:
    narrow = int(np.clip(s.n_kept // 100, 7, 15)) | 1
    derivatives = [
        Derivative(order=order, window=window, unit_variance=unit_variance)
        for order, window, unit_variance in product((1, 2), (narrow, 3 * narrow), (False, True))
        if s.aligned and 2 * window < s.n_kept
    ]
    return [
        *(_convolutions(s, name) for name in CONVOLUTIONS),
        *(fixed(view, s.kernels("wide Gaussian")) for view in derivatives),
    ]


def _fit_summaries(rows: np.ndarray, seed: int, *, layout: Layout) -> Summaries:
    spread = np.abs(layout.at_own_rate(rows)).mean()
    return Summaries(*layout, floor=float(max(QUIET * spread**2, 1e-100)))


def plan_window_recipes(s: Situation, layout: Layout) -> list[Recipe]:
    """All that windows get: convolutions across the channels, summaries of each, and the whole row as a table."""
    n_channels, length, unequal = layout
    recipes = [_convolutions(s, name, shape=(n_channels, length)) for name in CONVOLUTIONS]
    if unequal:
        own_rate = {"shape": (2 * n_channels, length), "first_channel": n_channels}
        recipes += [_convolutions(s, name, " at their own rate", **own_rate) for name in ("fractions", "extremes")]
    few_columns = s.ensemble("lda", "axis", d=2, n_blocks=64, n_candidates=32)
    kernels = s.kernels("wide Gaussian", "Gaussian")
    return [
        *recipes,
        fixed(Standardised(), [*s.kernels("wide Gaussian"), SparseRidgeKind()]),
        fixed(Raw(), kernels),
        Recipe("summaries", partial(_fit_summaries, layout=layout), [*kernels, SparseRidgeKind(), *few_columns]),
    ]
