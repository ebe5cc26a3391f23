"""The views for columns that are neighbours in time or wavelength, and for windows."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from rpe._auto.members.sparse_ridge import SparseRidgeLearner
from rpe._auto.noise import noise_deviation, noise_share, steady_stride
from rpe._auto.survey import Survey, ViewPlan, fixed
from rpe._auto.views.axes import find_components, fit_covariance
from rpe._auto.views.derivative import Derivative
from rpe._auto.views.filters import draw_convolutions
from rpe._auto.views.quantiles import fit_quantiles, plan_counts
from rpe._auto.views.ranks import LEAST_ROWS
from rpe._auto.views.raw import Raw
from rpe._auto.views.shape import Shape
from rpe._auto.views.standardised import Standardised
from rpe._auto.views.summaries import fit_summaries
from rpe._auto.views.view import View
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
#: A covariance of fewer steps is mostly noise.
LEAST_STEPS = 8
#: Sensors as many as these are mostly electrodes, and their studies have too few subjects to choose among members. So
#: the field's usual view, the covariance, is favoured.
MANY_CHANNELS = 16
#: Smooth spectra get no view whose `noise_share` is above this. No ridge would steady it.
MOST_NOISE = 0.25
#: More principal components of smooth spectra would enlarge the file. They are also at most a quarter of the rows and
#: half of the groups, so that their span gives no row away.
MOST_COMPONENTS = 24


def _convolutions(s: Survey, name: str, suffix: str = "", **where: Any) -> ViewPlan:
    settings = CONVOLUTIONS[name] | where
    n_channels, length = s.layout[:2] if s.layout else (1, s.n_kept)
    growth = np.clip(np.sqrt(n_channels / FEW_CHANNELS), 1, MOST_GROWTH) * np.clip(length / SHORT, 0.5, 1)
    draw = partial(draw_convolutions, **settings | {"n_packs": round(settings["n_packs"] * growth)})
    return ViewPlan(f"convolutions: {name}{suffix}", draw, s.kernels("Gaussian"))


def _quantiles(s: Survey, n_channels: int, length: int) -> list[ViewPlan]:
    if s.group_counts.sum() < LEAST_ROWS or not len(plan_counts(n_channels, length)):
        return []
    return [ViewPlan("quantiles", partial(fit_quantiles, n_channels=n_channels, length=length), s.kernels("Gaussian"))]


def _covariance(s: Survey, n_channels: int, length: int) -> list[ViewPlan]:
    if n_channels < 2 or length < LEAST_STEPS:
        return []
    kernels = s.kernels("Gaussian", favourite="Gaussian" if n_channels >= MANY_CHANNELS else None)
    return [ViewPlan("covariance", partial(fit_covariance, n_channels=n_channels, length=length), kernels)]


def _derivatives(s: Survey) -> list[View]:
    narrow = int(np.clip(s.n_kept // 100, 7, 15)) | 1
    return [
        Derivative(order=order, window=window, unit_variance=unit_variance)
        for order, window, unit_variance in product((1, 2), (narrow, 3 * narrow), (False, True))
        if s.aligned and 2 * window < s.n_kept
    ]


def plan_maybe_ordered(s: Survey) -> list[ViewPlan]:
    """For columns that may be ordered. If they are not, these win no weight."""
    return [_convolutions(s, "fractions"), _convolutions(s, "runs")]


def plan_signals(s: Survey) -> list[ViewPlan]:
    return [
        *(_convolutions(s, name) for name in CONVOLUTIONS),
        *_quantiles(s, 1, s.n_kept),
        *(fixed(view, s.kernels("Gaussian")) for view in _derivatives(s)),
    ]


def plan_smooth_spectra(s: Survey, rows: np.ndarray, groups: np.ndarray) -> list[ViewPlan]:
    """All that they get: only members that bear a little noise.

    Fitting a ridge regression to noisy copies of the rows comes to adding the noise's variance to its ridge.
    """
    n, stride = int(s.group_counts.sum()), steady_stride(rows)
    view_plans = [_convolutions(s, name, least_dilation=stride) for name in ("wins", "fractions")]
    for view in (*_derivatives(s), Raw(), Shape()):
        if (share := noise_share(view, rows)) < MOST_NOISE:
            least_ridge = share * n / view.width(s.n_kept)
            view_plans.append(fixed(view, s.kernels("Gaussian", least_ridge=least_ridge)))
    # Under a large ridge, regression loses a class that lies between others. A discriminant does not.
    most = max(1, min(MOST_COMPONENTS, len(rows) // 4, n // 2))
    components = find_components(rows, groups, most, noise_deviation(rows))
    lda = s.ensemble("lda", "axis", d=len(components.axes), n_blocks=32, n_candidates=2, groups_per_d=2)
    return [*view_plans, fixed(components, lda + s.kernels("Gaussian"))]


def plan_windows(s: Survey, layout: Layout) -> list[ViewPlan]:
    """All that windows get: views across the channels, views of each channel, and the whole row as a table."""
    n_channels, length, unequal = layout
    view_plans = [_convolutions(s, name, shape=(n_channels, length)) for name in CONVOLUTIONS]
    if unequal:
        own_rate = {"shape": (2 * n_channels, length), "first_channel": n_channels}
        view_plans += [_convolutions(s, name, " at their own rate", **own_rate) for name in ("fractions", "extremes")]
    few_columns = s.ensemble("lda", "axis", d=2, n_blocks=64, n_candidates=32)
    kernels = s.kernels("Gaussian")
    return [
        *view_plans,
        *_quantiles(s, n_channels, length),
        *_covariance(s, n_channels, length),
        fixed(Standardised(), [*s.kernels(), SparseRidgeLearner()]),
        fixed(Raw(), kernels),
        ViewPlan("summaries", partial(fit_summaries, layout=layout), [*kernels, SparseRidgeLearner(), *few_columns]),
    ]
