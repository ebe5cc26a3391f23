"""Random convolutions: how much of a row lies above each of some thresholds, under many short filters.

A filter is a random projection of every window of TAPS values that lie a dilation apart. A panel of filters shares
one dilation, and slides along one signal: the row, or its differences, less their mean. It either keeps inside the
signal or is *padded*, and then runs over both ends into zeros, with one position for each value.

Taps are small powers of two, so their products round nothing and every instruction set counts the same.
"""

cimport cython
from cython.parallel cimport parallel, prange
from libc.stdint cimport int32_t, int64_t, uint8_t

from rpe._core.common.loops cimport LANES, TAPS, THRESHOLDS, Loops, idx, loops_for
from rpe._core.common.matrix cimport Matrix
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take

import numpy as np

cdef enum:
    FEATURES = 128  # of a panel: THRESHOLDS * LANES

N_TAPS, N_THRESHOLDS = TAPS, THRESHOLDS

cdef double FARTHEST = 1e30  # keeps a response finite in float32

cdef struct Slide:  # a panel's way along the signals
    idx start  # of its first window
    idx n_positions

cdef struct Work:
    float* signals  # the row and its differences, each between margins of zeros
    int32_t* counts
    # Only while attributing:
    float* slopes  # of one panel's features
    float* baseline  # as `signals`
    float* weighted  # [position][lane]
    float* weighted_baseline
    double* squares  # of signals less baseline
    double* shares  # laid out as `signals`


@cython.final
cdef class Convolver:
    """taps[panel, tap, lane] and thresholds[panel, threshold, lane] apply to rows of `length`, times `gain`.

    A panel that is not padded must fit inside its signal.
    """

    cdef const float[:, :, ::1] taps
    cdef const float[:, :, ::1] thresholds
    cdef const int64_t[::1] dilations
    cdef const int64_t[::1] differenced
    cdef const int64_t[::1] padded
    cdef idx length, margin, stride
    cdef double gain

    def __init__(self, *, taps, thresholds, dilations, differenced, padded, length, gain):
        self.taps, self.thresholds, self.dilations = taps, thresholds, dilations
        self.differenced, self.padded, self.length, self.gain = differenced, padded, length, gain
        self.margin = TAPS // 2 * dilations.max()
        self.stride = length + 2 * self.margin

    cdef Slide slide(self, idx panel) noexcept nogil:
        cdef idx start = self.differenced[panel] * self.stride + self.margin
        cdef idx size = max(1, self.length - self.differenced[panel]), reach = TAPS // 2 * self.dilations[panel]
        return Slide(start - reach, size) if self.padded[panel] else Slide(start, size - 2 * reach)

    cdef void load(self, const double* row, float* signals) noexcept nogil:
        cdef idx n = self.length, j
        cdef double mean = 0, slope = (row[n - 1] - row[0]) / max(1, n - 1)
        for j in range(n):
            mean += row[j] - row[0]
        mean /= n
        signals += self.margin
        for j in range(n):
            signals[j] = <float>max(-FARTHEST, min(FARTHEST, (row[j] - row[0] - mean) * self.gain))
        signals += self.stride
        for j in range(n - 1):
            signals[j] = <float>max(-FARTHEST, min(FARTHEST, (row[j + 1] - row[j] - slope) * self.gain))

    cdef Work open_work(self, Arena* arena, bint attributing) noexcept nogil:
        cdef Work work
        cdef idx size = 2 * self.stride if attributing else 0, n_positions = self.length if attributing else 0
        work.signals = <float*>take(arena, 2 * self.stride, sizeof(float))
        work.counts = <int32_t*>take(arena, FEATURES, sizeof(int32_t))
        work.slopes = <float*>take(arena, FEATURES, sizeof(float))
        work.baseline = <float*>take(arena, size, sizeof(float))
        work.weighted = <float*>take(arena, n_positions * LANES, sizeof(float))
        work.weighted_baseline = <float*>take(arena, n_positions * LANES, sizeof(float))
        work.squares = <double*>take(arena, size, sizeof(double))
        work.shares = <double*>take(arena, size, sizeof(double))
        return work

    cdef void transform_row(self, Work* work, const double* row, double* out) noexcept nogil:
        cdef idx panel, i
        cdef Slide slide
        cdef double share
        self.load(row, work.signals)
        for panel in range(self.taps.shape[0]):
            slide = self.slide(panel)
            loops_for(False).count_responses(work.signals + slide.start, slide.n_positions, self.dilations[panel],
                                             &self.taps[panel, 0, 0], &self.thresholds[panel, 0, 0], work.counts)
            share = 1.0 / slide.n_positions
            for i in range(FEATURES):
                out[panel * FEATURES + i] = work.counts[i] * share

    def transform(self, Matrix X, double[:, ::1] out, int n_threads, uint8_t[::1] flags):
        """out[row, (panel, threshold, lane)] = the share of positions whose response is above. X is dense."""
        cdef Arena arena
        cdef Work work
        cdef idx i
        with nogil, parallel(num_threads=n_threads):
            arena = open_arena(&flags[0])
            work = self.open_work(&arena, False)
            for i in prange(X.rows.n_rows, schedule="dynamic"):
                if not stopped(&flags[0]):
                    self.transform_row(&work, X.rows.values + i * self.length, &out[i, 0])
            close_arena(&arena)

    cdef void attribute_panel(self, Work* work, idx panel, const double* slopes) noexcept nogil:
        """Each position's change goes to the values in its window, by their squared distance from the baseline."""
        cdef const Loops* loops = loops_for(False)
        cdef Slide slide = self.slide(panel)
        cdef idx dilation = self.dilations[panel], t, i, first
        cdef double change, total
        for i in range(FEATURES):
            work.slopes[i] = <float>max(-FARTHEST, min(FARTHEST, slopes[i] / slide.n_positions))
        loops.weigh_responses(work.signals + slide.start, slide.n_positions, dilation, &self.taps[panel, 0, 0],
                              &self.thresholds[panel, 0, 0], work.slopes, work.weighted)
        loops.weigh_responses(work.baseline + slide.start, slide.n_positions, dilation, &self.taps[panel, 0, 0],
                              &self.thresholds[panel, 0, 0], work.slopes, work.weighted_baseline)
        for t in range(slide.n_positions):
            first, change, total = slide.start + t, 0, 0
            for i in range(t * LANES, (t + 1) * LANES):
                change += work.weighted[i] - work.weighted_baseline[i]
            for i in range(TAPS):
                total += work.squares[first + i * dilation]
            if total > 0:
                change /= total
                for i in range(TAPS):
                    work.shares[first + i * dilation] += change

    cdef void attribute_row(self, Work* work, const double* row, const double* slopes, double* out) noexcept nogil:
        cdef idx panel, j, at
        self.load(row, work.signals)
        for j in range(2 * self.stride):
            work.squares[j] = (<double>work.signals[j] - work.baseline[j]) ** 2
            work.shares[j] = 0
        for panel in range(self.taps.shape[0]):
            self.attribute_panel(work, panel, slopes + panel * FEATURES)
        for j in range(self.length):
            out[j] = work.shares[self.margin + j] * work.squares[self.margin + j]
        for j in range(self.length - 1):  # a difference belongs to two values
            at = self.stride + self.margin + j
            out[j] += work.shares[at] * work.squares[at] / 2
            out[j + 1] += work.shares[at] * work.squares[at] / 2

    def attribute(self, *, const double[:, ::1] rows, const double[::1] baseline, const double[:, :, ::1] slopes,
                  double[:, :, ::1] out, uint8_t[::1] flags):
        """Splits slopes[row, output] times (a row's features less the baseline's) among out[row, output, column]."""
        cdef Arena arena = open_arena(&flags[0])
        cdef Work work = self.open_work(&arena, True)
        cdef idx i, output
        with nogil:
            if not stopped(&flags[0]):
                self.load(&baseline[0], work.baseline)
                for i in range(rows.shape[0]):
                    for output in range(slopes.shape[1]):
                        self.attribute_row(&work, &rows[i, 0], &slopes[i, output, 0], &out[i, output, 0])
            close_arena(&arena)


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
