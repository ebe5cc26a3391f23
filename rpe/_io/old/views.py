"""The views that only earlier releases fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rpe._auto.views.channel_convolutions import Filters, read_filters
from rpe._core.common.loops import PACK
from rpe._core.mixture.convolution import POOLINGS
from rpe._scoring.fields import Fields, State


@dataclass(frozen=True, eq=False)
class Convolutions(Filters):
    """What files of format 2 hold: fractions on one centred channel, with one gain for it and its differences."""

    saved_as = "convolutions"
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

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        return read_filters(fields, fields.integer("length", n_kept, n_kept)) | {
            "gain": fields.number("gain", 0, 1e100)
        }
