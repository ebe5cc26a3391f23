"""Random convolutions: slides many short filters along a row, and pools each one's responses into a few features.

A filter is a random projection of every TAPS values that lie a dilation apart. The filters of a pack share one
dilation, and slide along one *signal*, which is made in three steps:

1. Take each channel of the row, or its differences, less their mean, times a gain.
2. Add up a few of those channels, each with a sign.
3. If *smoothed*, replace each value by the mean of as many neighbours as the dilation, so that a filter skips none.

A pack either keeps inside its signal or is *padded*, and then runs over both ends into zeros, with one position for
each value. No filter runs from one channel into the next.

The poolings, with their features for each filter, are:

- fractions (8): of the positions at which the response is above each threshold, as in MiniRocket.
- runs (8): the longest stretch below each lower threshold and above each upper one, as a fraction, after MultiRocket.
- extremes (2): the highest response and the lowest, after ROCKET.
- wins (2): eight filters compete at each position, after Hydra. These are the roots of the mean of a filter's response
  where it is the highest, and of how often it is the lowest.

Taps are small powers of two, so their products round nothing and every instruction set counts the same.
"""

cimport cython
from cython.parallel cimport parallel, prange
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from rpe._core.common.loops cimport LANES, TAPS, THRESHOLDS, Loops, idx, loops_for
from rpe._core.common.matrix cimport Matrix
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take

import numpy as np

N_TAPS, N_THRESHOLDS = TAPS, THRESHOLDS
#: Each pooling's features for one filter.
POOLINGS = {"fractions": THRESHOLDS, "runs": THRESHOLDS, "extremes": 2, "wins": 2}


cdef void moving_sums(const double* values, idx n, idx span, double* out) noexcept nogil:
    """out[t] = values[t] + ... + values[t + span - 1]. It reads and writes up to 2 * span values past n.

    Each sum is the end of one block plus the start of the next. Nothing is subtracted, so a spike spoils no other sum.
    A block's starts and ends are summed in one loop, so that the two chains of additions overlap.
    """
    cdef idx block, first, last, i
    cdef double start, end = 0
    for i in range(span - 1, -1, -1):
        end += values[i]
        out[i] = end
    for block in range(1, (n + span - 1) // span + 1):
        first, last, start, end = block * span, block * span + span - 1, 0, 0
        for i in range(span):
            out[first - span + i] += start
            start += values[first + i]
            end += values[last - i]
            out[last - i] = end


@cython.final
cdef class Convolver:
    """taps[pack, tap, lane] apply to rows that begin with their channels, end to end, each of `length` steps.

    A pack's signal sums channels[pack, i] times signs[pack, i], where a sign of 0 leaves the channel out. Gains are
    [differenced, channel]. Unless `centred`, a channel keeps its mean. A pack that is not padded must fit its signal.
    thresholds[pack, threshold, lane] may be None if the pooling has no use for them.
    """

    def __init__(self, *, taps, thresholds, dilations, differenced, padded, channels, signs, gains, length, centred,
                 smoothed, pooling):
        self.taps, self.thresholds, self.dilations = taps, thresholds, dilations
        self.differenced, self.padded, self.channels, self.signs = differenced, padded, channels, signs
        self.gains, self.length, self.centred, self.smoothed = gains, length, centred, smoothed
        self.pooling, self.n_features = <Pooling><int>list(POOLINGS).index(pooling), POOLINGS[pooling] * LANES
        self.n_channels, self.margin = self.gains.shape[1], TAPS // 2 * dilations.max() + LANES

    cdef Slide slide(self, idx pack) noexcept nogil:
        cdef idx size = max(1, self.length - self.differenced[pack]), reach = TAPS // 2 * self.dilations[pack]
        cdef idx span = self.dilations[pack] if self.smoothed else 1
        return Slide(size, -reach, size, span) if self.padded[pack] else Slide(size, 0, size - 2 * reach, span)

    cdef idx offset(self, idx pack, idx i) noexcept nogil:
        """Where the pack's i-th channel lies in Work.channels."""
        return (self.differenced[pack] * self.n_channels + self.channels[pack, i]) * self.length

    cdef void* take_with_margins(self, Arena* arena, size_t size) noexcept nogil:
        cdef char* memory = <char*>take(arena, self.length + 2 * self.margin, size)
        return memory + self.margin * size if memory else NULL

    cdef Work open_work(self, Arena* arena) noexcept nogil:
        cdef Work work
        work.channels = <float*>take(arena, 2 * self.n_channels * self.length, sizeof(float))
        work.signal = <float*>self.take_with_margins(arena, sizeof(float))
        work.summed = <double*>self.take_with_margins(arena, sizeof(double))
        work.averaged = <double*>self.take_with_margins(arena, sizeof(double))
        work.counts = <int32_t*>take(arena, THRESHOLDS * LANES, sizeof(int32_t))
        work.pooled = <float*>take(arena, 2 * LANES * LANES, sizeof(float))
        return work

    cdef void load(self, const double* row, float* channels) noexcept nogil:
        """Step 1. A channel has one difference fewer than it has steps, and the last place stays zero."""
        cdef idx n = self.length, channel, j
        cdef double first = 0, mean = 0, slope = 0, gain
        cdef float* out
        for channel in range(self.n_channels):
            if self.centred:
                first, mean, slope = row[0], 0, (row[n - 1] - row[0]) / max(1, n - 1)
                for j in range(n):
                    mean += row[j] - first
                mean /= n
            out, gain = channels + channel * n, self.gains[0, channel]
            for j in range(n):
                out[j] = bounded((row[j] - first - mean) * gain)
            out, gain = out + self.n_channels * n, self.gains[1, channel]
            for j in range(n - 1):
                out[j] = bounded((row[j + 1] - row[j] - slope) * gain)
            row += n

    cdef const double* smooth(self, Work* work, const double* values, Slide slide, idx before) noexcept nogil:
        """Sums of slide.span values, of which `before` come before the sum's own place."""
        if slide.span == 1:
            return values
        moving_sums(values - before, slide.size, slide.span, work.averaged)
        return work.averaged

    cdef const float* make_signal(self, Work* work, const float* channels, idx pack) noexcept nogil:
        """Steps 2 and 3, into work.signal. Returns where the first tap begins."""
        cdef Slide slide = self.slide(pack)
        cdef idx n = self.length, i, j
        cdef double sign, scale = 1.0 / slide.span
        cdef double* summed = work.summed
        cdef float* signal = work.signal
        cdef const float* channel
        cdef const double* sums
        channel, sign = channels + self.offset(pack, 0), self.signs[pack, 0]
        for j in range(n):
            summed[j] = sign * channel[j]
        for i in range(1, self.signs.shape[1]):
            channel, sign = channels + self.offset(pack, i), self.signs[pack, i]
            if sign:
                for j in range(n):
                    summed[j] += sign * channel[j]
        sums = self.smooth(work, summed, slide, slide.span // 2)
        signal[n - 1] = 0
        for j in range(slide.size):
            signal[j] = <float>(sums[j] * scale)
        return signal + slide.start

    cdef void pool(self, Work* work, const float* signal, idx pack, double* out) noexcept nogil:
        """out[feature of a filter][lane]"""
        cdef const Loops* loops = loops_for(False)
        cdef const float* taps = &self.taps[pack, 0, 0]
        cdef idx n = self.slide(pack).n_positions, dilation = self.dilations[pack], i, j
        cdef double share = 1.0 / n, total
        if self.pooling == FRACTIONS:
            loops.count_responses(signal, n, dilation, taps, &self.thresholds[pack, 0, 0], work.counts)
            for i in range(THRESHOLDS * LANES):
                out[i] = work.counts[i] * share
        elif self.pooling == RUNS:
            loops.longest_runs(signal, n, dilation, taps, &self.thresholds[pack, 0, 0], work.pooled)
            for i in range(THRESHOLDS * LANES):
                out[i] = work.pooled[i] * share
        elif self.pooling == EXTREMES:
            loops.extreme_responses(signal, n, dilation, taps, work.pooled)
            for i in range(2 * LANES):
                out[i] = work.pooled[i]
        else:
            memset(work.pooled, 0, 2 * LANES * LANES * sizeof(float))
            loops.tally_wins(signal, n, dilation, taps, work.pooled)
            for i in range(2 * LANES):
                total = 0
                for j in range(LANES):
                    total += work.pooled[i * LANES + j]
                out[i] = sqrt(min(total, 1e38) * share)

    cdef void transform_row(self, Work* work, const double* row, double* out, const uint8_t* flags) noexcept nogil:
        cdef idx pack
        self.load(row, work.channels)
        for pack in range(self.taps.shape[0]):
            if not stopped(flags):
                self.pool(work, self.make_signal(work, work.channels, pack), pack, out + pack * self.n_features)

    def transform(self, Matrix X, double[:, ::1] out, int n_threads, uint8_t[::1] flags):
        """out[row, (pack, threshold, lane)] = the share of positions whose response is above. X is dense."""
        cdef Arena arena
        cdef Work work
        cdef idx i
        with nogil, parallel(num_threads=n_threads):
            arena = open_arena(&flags[0])
            work = self.open_work(&arena)
            for i in prange(X.rows.n_rows, schedule="dynamic"):
                if not stopped(&flags[0]):
                    self.transform_row(&work, X.rows.values + i * X.rows.n_columns, &out[i, 0], &flags[0])
            close_arena(&arena)

    def sample_responses(self, *, const double[:, ::1] rows, const int64_t[::1] picks, const double[:, ::1] places,
                         uint8_t[::1] flags):
        """[pack, lane, draw]: the response to rows[picks[draw]], at places[pack, draw] (0 to 1) of the way along."""
        cdef double[:, :, ::1] out = np.zeros((self.taps.shape[0], <idx>LANES, picks.shape[0]))
        cdef Arena arena = open_arena(&flags[0])
        cdef Work work = self.open_work(&arena)
        cdef idx draw, pack, lane, tap
        cdef const float* first
        with nogil:
            for draw in range(picks.shape[0]):
                if stopped(&flags[0]):
                    break
                self.load(&rows[picks[draw], 0], work.channels)
                for pack in range(self.taps.shape[0]):
                    first = self.make_signal(&work, work.channels, pack)
                    first += <idx>(places[pack, draw] * self.slide(pack).n_positions)
                    for tap in range(TAPS):
                        for lane in range(LANES):
                            out[pack, lane, draw] += self.taps[pack, tap, lane] * first[tap * self.dilations[pack]]
            close_arena(&arena)
        return out.base


def slide_filter(const double[:, ::1] rows, const double[::1] taps):
    """Each row's products with `taps`, at every position where they fit."""
    cdef idx n_positions = rows.shape[1] - taps.shape[0] + 1, i, k, t
    cdef double[:, ::1] out = np.zeros((rows.shape[0], n_positions))
    cdef const double* source
    cdef double* target
    cdef double tap
    with nogil:
        for i in range(rows.shape[0]):
            for k in range(taps.shape[0]):
                source, target, tap = &rows[i, k], &out[i, 0], taps[k]
                for t in range(n_positions):
                    target[t] += tap * source[t]
    return out.base
