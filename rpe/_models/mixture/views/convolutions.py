"""Random convolutions, after MiniRocket (Dempster, Schmidt and Webb, 2021). `_core.mixture.convolution` runs them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rpe._core.common.loops import PANEL
from rpe._core.mixture.convolution import N_TAPS, N_THRESHOLDS, Convolver
from rpe._models.mixture.views.view import View
from rpe._models.record import cached_property
from rpe._models.scorer import score_rows
from rpe._parallel import check_flags, new_flags

#: A filter is these, shuffled. They sum to zero, so a level does not move it.
TAPS = (2.0,) * 3 + (-1.0,) * (N_TAPS - 3)
#: Responses drawn for each threshold.
DRAWS = 8
#: Of the signal's size. It keeps a threshold off a response that flat stretches give exactly, up to rounding.
NUDGE = 1e-4


def _draw_thresholds(
    signals: np.ndarray, taps: np.ndarray, dilation: int, padded: bool, rng: np.random.Generator
) -> np.ndarray:
    """[threshold, lane]: evenly spaced quantiles of the responses to some random windows of the training rows."""
    (n, length), n_windows, reach = signals.shape, DRAWS * N_THRESHOLDS, N_TAPS // 2 * dilation
    margin = 0 if padded else reach
    columns = rng.integers(margin, length - margin, (n_windows, 1)) + np.arange(-reach, reach + 1, dilation)
    inside = (columns >= 0) & (columns < length)
    windows = signals[rng.integers(n, size=(n_windows, 1)), columns * inside] * inside
    responses = np.sort(np.einsum("wt,tl->wl", windows, taps), axis=0)
    return (responses[DRAWS // 2 - 1 :: DRAWS] + responses[DRAWS // 2 :: DRAWS]) / 2 + NUDGE


@dataclass(frozen=True, eq=False)
class Convolutions(View):
    standardised = True

    taps: np.ndarray  # [panel, tap, lane]
    thresholds: np.ndarray  # [panel, threshold, lane]
    dilations: np.ndarray  # this and the next two have one entry a panel
    differenced: np.ndarray
    padded: np.ndarray
    length: int
    gain: float

    @classmethod
    def fit(cls, rows: np.ndarray, seed: int, *, n_panels: int, differences: bool) -> Self:
        """`n_panels` for the row, and with `differences` as many for those. Each panel has its own random stream."""
        signals = [rows, np.diff(rows)] if differences and rows.shape[1] > 1 else [rows]
        signals = [signal - signal.mean(axis=1, keepdims=True) for signal in signals]
        gain = 1 / max(float(np.abs(signals[0]).mean()), 1e-100)
        taps, thresholds, layout = [], [], []
        for differenced, signal in enumerate(signals):
            signal *= gain
            widest = (signal.shape[1] - 1) / (N_TAPS - 1)  # the dilation at which a filter spans the signal
            for panel, dilation in enumerate(np.geomspace(1, max(widest, 1), n_panels).astype(int).tolist()):
                rng, padded = np.random.default_rng([seed, differenced, panel]), panel % 2 == 0 or widest < 1
                taps.append(rng.permuted(np.repeat(TAPS, PANEL).reshape(N_TAPS, PANEL), axis=0))
                thresholds.append(_draw_thresholds(signal, taps[-1], dilation, padded, rng))
                layout.append((dilation, differenced, padded))
        dilations, are_differenced, are_padded = np.array(layout, np.int64).T.copy()
        return cls(
            taps=np.array(taps, np.float32),
            thresholds=np.array(thresholds, np.float32),
            dilations=dilations,
            differenced=are_differenced,
            padded=are_padded,
            length=rows.shape[1],
            gain=gain,
        )

    @property
    def name(self) -> str:
        return "convolutions with differences" if self.differenced.any() else "convolutions"

    def width(self, n_kept: int) -> int:
        return self.thresholds.size

    def cost(self, n_kept: int) -> float:
        return self.thresholds.size * n_kept

    @cached_property
    def _convolver(self) -> Convolver:
        return Convolver(
            taps=self.taps,
            thresholds=self.thresholds,
            dilations=self.dilations,
            differenced=self.differenced,
            padded=self.padded,
            length=self.length,
            gain=self.gain,
        )

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return score_rows(self._convolver.transform, rows, self.thresholds.size, self.cost(self.length), n_jobs=1)

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        out, flags = np.empty((*slopes.shape[:2], self.length)), new_flags()
        self._convolver.attribute(
            rows=rows, baseline=baseline[0], slopes=np.ascontiguousarray(slopes), out=out, flags=flags
        )
        check_flags(flags)
        return out
