"""Random convolutions, whose method is in `_core.mixture.convolution`."""

from dataclasses import fields
from typing import Any

import numpy as np

from rpe._auto.views.view import View
from rpe._core.common.loops import PACK
from rpe._core.mixture.attribution import attribute
from rpe._core.mixture.convolution import N_TAPS, N_THRESHOLDS, POOLINGS, Convolver
from rpe._parallel import check_flags, new_flags
from rpe._scoring.fields import NARROW, Fields, State, require
from rpe._scoring.record import cached_property
from rpe._scoring.scorer import score_rows

THRESHOLDED = ("fractions", "runs")
#: A rough attribution traces one pack in this many. Rows differ far more than such samples of the filters do.
ROUGH_STRIDE = 3


class Filters(View):
    """A few features for each filter, which are pooled from its responses along the row."""

    standardised = is_costly = True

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

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray, stride: int = 1) -> np.ndarray:
        out, flags = np.zeros((*slopes.shape[:2], rows.shape[1])), new_flags()
        slopes = np.ascontiguousarray(slopes)
        attribute(self.convolver, rows=rows, baseline=baseline[0], slopes=slopes, stride=stride, out=out, flags=flags)
        check_flags(flags)
        return out

    def attribute_roughly(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return ROUGH_STRIDE * self.attribute(rows, baseline, slopes, ROUGH_STRIDE)


class ChannelConvolutions(Filters):
    """Each pack of filters slides along a signed sum of a few channels. A row of a table is one channel."""

    saved_as = "channel convolutions"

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

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        pooling = fields.choice("pooling", POOLINGS)
        state = read_filters(fields, fields.integer("length", 1, n_kept), pooling)
        gains = fields.array("gains", NARROW, (2, None), 0, 1e100)
        require(gains.shape[1] * state["length"] <= n_kept, "the channels outgrow the row")
        channels = fields.array("channels", "i8", (len(state["taps"]), None), 0, gains.shape[1] - 1)
        return state | {
            "channels": channels,
            "signs": fields.array("signs", "i8", channels.shape, -1, 1),
            "gains": gains.astype(np.float64),
            "centred": fields.raw("centred", bool),
            "smoothed": fields.raw("smoothed", bool),
            "pooling": pooling,
        }


def read_filters(fields: Fields, length: int, pooling: str = "fractions") -> State:
    taps = fields.array("taps", "f4", (None, N_TAPS, PACK), -4, 4)
    dilations = fields.array("dilations", "i8", (len(taps),), 1, length)
    differenced, padded = (fields.array(name, "i8", (len(taps),), 0, 1) for name in ("differenced", "padded"))
    require(((padded == 1) | ((N_TAPS - 1) * dilations < length - differenced)).all(), "a filter outgrows the row")
    if pooling in THRESHOLDED:
        thresholds = fields.array("thresholds", "f4", (len(taps), N_THRESHOLDS, PACK))
    else:
        thresholds = fields.raw("thresholds", type(None))
    return {
        "taps": taps,
        "thresholds": thresholds,
        "dilations": dilations,
        "differenced": differenced,
        "padded": padded,
        "length": length,
    }
