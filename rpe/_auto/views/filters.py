"""Draws random convolutions: their taps, the channels that they read, and thresholds that suit the training rows."""

from dataclasses import replace

import numpy as np

from rpe._auto.views.channel_convolutions import THRESHOLDED, ChannelConvolutions
from rpe._core.common.loops import PACK
from rpe._core.mixture.convolution import N_TAPS, N_THRESHOLDS
from rpe._parallel import check_flags, new_flags
from rpe._preprocess.windows.wild_values import usual_limit

#: A filter is these, shuffled, as in MiniRocket. They sum to zero, so a level does not move it.
BALANCED_TAPS = (2.0,) * 3 + (-1.0,) * (N_TAPS - 3)
#: A filter that should see levels draws each of its taps from these.
FREE_TAPS = (-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0)
#: The most channels in one sum. More would cover many channels sooner, but bury each under the others.
MOST_TERMS = 9
#: Responses drawn for each threshold. More would space the thresholds more evenly, and take longer.
DRAWS = 8
#: Of the signal's size. It keeps a threshold off a response that flat stretches give exactly, up to rounding.
NUDGE = 1e-4
#: Variation below this fraction of a channel's largest value is taken for rounding error.
ROUNDING = 1e-13


def _gains(rows: np.ndarray, n_channels: int, length: int, centred: bool) -> np.ndarray:
    """[differenced, channel]: what brings the mean absolute value to 1, or 0 if there is nothing to see.

    Wild rows are left out.
    """
    gains = np.zeros((2, n_channels))
    for channel in range(n_channels):
        values = rows[:, channel * length : (channel + 1) * length]
        ranges = np.ptp(values, axis=1)
        if (is_wild := ranges > usual_limit(ranges)).any():
            values = values[~is_wild]
        least = max(ROUNDING * max(values.max(), -values.min()), 1e-100)
        for differenced, signal in enumerate([values, np.diff(values)][:length]):
            size = np.abs(signal - signal.mean(axis=1, keepdims=True) if centred else signal).mean()
            gains[differenced, channel] = 1 / size if size > least else 0
    return gains


def _draw_sums(live: np.ndarray, n_packs: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each pack's channels and signs. Small sums are the commonest, and every channel is used about as often."""
    most = min(len(live), MOST_TERMS)
    channels, signs = np.zeros((2, n_packs, most), np.int64)
    deck = live[:0]
    for pack, count in enumerate(((most + 1) ** rng.random(n_packs)).astype(int).clip(1, most)):
        if len(deck) < count:
            deck = np.concatenate([deck, rng.permutation(live[~np.isin(live, deck)])])
        channels[pack, :count], deck = deck[:count], deck[count:]
        signs[pack, :count] = 1
    return channels, signs * rng.choice([-1, 1], signs.shape)


def _draw_thresholds(view: ChannelConvolutions, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[pack, threshold, lane]: evenly spaced quantiles of the responses at random places in the training rows."""
    n_draws, flags = DRAWS * N_THRESHOLDS, new_flags()
    picks = np.resize(rng.permutation(len(rows)), n_draws).astype(np.int64)
    places = rng.random((len(view.taps), n_draws))
    responses = view.convolver.sample_responses(rows=rows, picks=picks, places=places, flags=flags)
    check_flags(flags)
    responses.sort(axis=2)
    between = (responses[:, :, DRAWS // 2 - 1 :: DRAWS] + responses[:, :, DRAWS // 2 :: DRAWS]) / 2
    return np.ascontiguousarray((between + NUDGE).swapaxes(1, 2), np.float32)


def draw_convolutions(
    rows: np.ndarray,
    seed: int,
    *,
    n_packs: int,
    smoothed: bool,
    pooling: str = "fractions",
    centred: bool = True,
    shape: tuple[int, int] | None = None,
    first_channel: int = 0,
    least_dilation: int = 1,
) -> ChannelConvolutions:
    """`n_packs` for the values and as many for their differences.

    A row begins with `shape`, (channels, steps), laid end to end. By default all of it is one channel. The
    filters read the channels from `first_channel` on.
    """
    (n_channels, length), rng = shape or (1, rows.shape[1]), np.random.default_rng(seed)
    gains = _gains(rows, n_channels, length, centred)
    differenced = np.repeat(np.arange(2, dtype=np.int64), n_packs)
    widest = (length - differenced - 1) / (N_TAPS - 1)  # the dilation at which a filter spans the signal
    least = np.clip(widest.astype(np.int64), 1, least_dilation)
    dilations = (least * np.maximum(widest / least, 1) ** np.tile(np.linspace(0, 1, n_packs), 2)).astype(np.int64)
    if centred:
        taps = rng.permuted(np.tile(np.array(BALANCED_TAPS)[:, None], (2 * n_packs, 1, PACK)), axis=1)
    else:
        taps = rng.choice(FREE_TAPS, (2 * n_packs, N_TAPS, PACK))
    live = np.arange(first_channel, n_channels)
    live = live[gains[0, live] > 0] if gains[0, live].any() else live
    channels, signs = _draw_sums(live, 2 * n_packs, rng)
    view = ChannelConvolutions(
        taps=np.ascontiguousarray(taps, np.float32),
        thresholds=None,
        dilations=dilations,
        differenced=differenced,
        padded=((np.arange(2 * n_packs) % 2 == 0) | (widest < 1)).astype(np.int64),
        length=length,
        channels=channels,
        signs=signs,
        gains=gains,
        centred=centred,
        smoothed=smoothed,
        pooling=pooling,
    )
    return replace(view, thresholds=_draw_thresholds(view, rows, rng)) if pooling in THRESHOLDED else view
