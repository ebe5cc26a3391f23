"""Random convolutions, whose method is in `_core.mixture.convolution`."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rpe._core.common.loops import PACK
from rpe._core.mixture.attribution import attribute
from rpe._core.mixture.convolution import POOLINGS, Convolver
from rpe._models.mixture.views.view import View
from rpe._models.record import cached_property
from rpe._models.scorer import score_rows
from rpe._parallel import check_flags, new_flags

THRESHOLDED = ("fractions", "runs")


@dataclass(frozen=True, eq=False)
class Filters(View):
    """A few features for each filter, which are pooled from its responses along the row."""

    standardised = True

    taps: np.ndarray  # [pack, tap, lane]
    thresholds: np.ndarray | None  # [pack, threshold, lane], for the poolings in THRESHOLDED
    dilations: np.ndarray  # this and the next two have one entry a pack
    differenced: np.ndarray
    padded: np.ndarray
    length: int  # of a channel

    def _options(self) -> dict[str, Any]:
        """The arguments of `Convolver` that are not fields of this class."""
        raise NotImplementedError

    @cached_property
    def convolver(self) -> Convolver:
        return Convolver(**{field.name: getattr(self, field.name) for field in fields(Filters)}, **self._options())

    def cost(self, n_kept: int) -> float:
        return 8 * PACK * len(self.taps) * self.length + 20 * n_kept

    def transform(self, rows: np.ndarray) -> np.ndarray:
        n_kept = rows.shape[1]
        return score_rows(self.convolver.transform, rows, self.width(n_kept), self.cost(n_kept), n_jobs=1)

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        out, flags = np.zeros((*slopes.shape[:2], rows.shape[1])), new_flags()
        slopes = np.ascontiguousarray(slopes)
        attribute(self.convolver, rows=rows, baseline=baseline[0], slopes=slopes, out=out, flags=flags)
        check_flags(flags)
        return out


@dataclass(frozen=True, eq=False)
class ChannelConvolutions(Filters):
    """Each pack of filters slides along a signed sum of a few channels. A row of a table is one channel."""

    channels: np.ndarray  # [pack, term of its sum]
    signs: np.ndarray  # likewise; 0 for a term that is not used
    gains: np.ndarray  # [differenced, channel]
    centred: bool  # whether each channel of each row loses its own mean
    smoothed: bool
    pooling: str  # one of POOLINGS

    @property
    def name(self) -> str:
        return (
            f"{self.pooling} of " + "smoothed " * self.smoothed + "convolutions" + " with levels" * (not self.centred)
        )

    def width(self, n_kept: int) -> int:
        return len(self.taps) * POOLINGS[self.pooling] * PACK

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("channels", "signs", "gains", "centred", "smoothed", "pooling")}


@dataclass(frozen=True, eq=False)
class Convolutions(Filters):
    """What files of format 2 hold: fractions on one centred channel, with one gain for it and its differences."""

    gain: float

    @property
    def name(self) -> str:
        return "convolutions with differences" if self.differenced.any() else "convolutions"

    def width(self, n_kept: int) -> int:
        return len(self.taps) * POOLINGS["fractions"] * PACK

    def _options(self) -> dict[str, Any]:
        signs = np.ones((len(self.taps), 1), np.int64)
        one_channel = {"channels": np.zeros_like(signs), "signs": signs, "gains": np.full((2, 1), self.gain)}
        return one_channel | {"centred": True, "smoothed": False, "pooling": "fractions"}
