"""Order statistics: the quantiles of a signal's intervals, and a value's place among some knots.

At depth d, a signal of n steps is cut into 2 ** d intervals, of which the i-th begins at step i * n // 2 ** d. Each
gives counts[d] of its sorted values, evenly spaced from the least to the greatest. Quantiles are listed by depth, and
then by interval. Every count is at least 2, and no interval is empty.
"""

from libc.stdint cimport int64_t

from rpe._core.common.loops cimport idx, loops_for

import numpy as np


cdef inline void merge(const double* halves, idx middle, idx n, double* out) noexcept nogil:
    """Of the sorted halves[:middle] and halves[middle:n], whose sizes differ by at most one.

    It works from both ends at once, so neither half can run out. It does not branch on a comparison, which is a coin
    toss.
    """
    cdef idx left = 0, right = middle, last_left = middle - 1, last_right = n - 1, k
    cdef bint from_right, from_left
    for k in range(n // 2):
        from_right, from_left = halves[right] < halves[left], halves[last_left] > halves[last_right]
        out[k], out[n - 1 - k] = min(halves[left], halves[right]), max(halves[last_left], halves[last_right])
        left, right = left + 1 - from_right, right + from_right
        last_left, last_right = last_left - from_left, last_right - 1 + from_left
    if n % 2:
        out[n // 2] = halves[left if left <= last_left else right]


cdef void merge_sort(double* values, double* spare, idx n) noexcept nogil:
    """Sorts `values`. `spare` must begin as a copy of them."""
    cdef idx half = n // 2
    if n == 2:
        values[0], values[1] = min(spare[0], spare[1]), max(spare[0], spare[1])
    elif n > 2:
        merge_sort(spare, values, half)
        merge_sort(spare + half, values + half, n - half)
        merge(spare, half, n, values)


cdef inline idx edge(idx interval, idx depth, idx n) noexcept nogil:
    return interval * n >> depth


cdef void take_quantiles(const double* signal, idx n, const int64_t[::1] counts, double* values, double* spare,
                         double* end) noexcept nogil:
    """Fills the places before `end`, the deepest intervals first. Merging two of them sorts one of the next depth."""
    cdef idx deepest = counts.shape[0] - 1, depth, interval, first, size, k
    for k in range(n):
        values[k] = spare[k] = signal[k]
    for depth in range(deepest, -1, -1):
        for interval in range((1 << depth) - 1, -1, -1):
            first = edge(interval, depth, n)
            size = edge(interval + 1, depth, n) - first
            if depth == deepest:
                merge_sort(values + first, spare + first, size)
            else:
                merge(spare + first, edge(2 * interval + 1, depth + 1, n) - first, size, values + first)
            end -= counts[depth]
            for k in range(counts[depth]):
                end[k] = values[first + k * (size - 1) // (counts[depth] - 1)]
        values, spare = spare, values


def count_quantiles(counts):
    """Those of one signal."""
    return sum(int(count) << depth for depth, count in enumerate(counts))


def interval_quantiles(const double[:, ::1] signals, const int64_t[::1] counts):
    """[signal, quantile]"""
    cdef idx n = signals.shape[1], width = count_quantiles(counts), i
    cdef double[:, ::1] out = np.empty((signals.shape[0], width)), scratch = np.empty((2, n))
    with nogil:
        for i in range(signals.shape[0]):
            take_quantiles(&signals[i, 0], n, counts, &scratch[0, 0], &scratch[1, 0], &out[i, 0] + width)
    return out.base


def share_among_steps(const double[:, ::1] signals, const int64_t[::1] counts, const double[:, :, ::1] amounts):
    """[signal, output, step]. Each amounts[signal, output, quantile] is shared by the steps that have its value."""
    cdef idx n = signals.shape[1], i, depth, interval, quantile, _, step, n_holders, holder, output
    cdef const double[:, ::1] quantiles = interval_quantiles(signals, counts)
    cdef double[:, :, ::1] out = np.zeros((signals.shape[0], amounts.shape[1], n))
    cdef int64_t[::1] holders = np.empty(n + 1, np.int64)
    with nogil:
        for i in range(signals.shape[0]):
            quantile = 0
            for depth in range(counts.shape[0]):
                for interval in range(1 << depth):
                    for _ in range(counts[depth]):
                        n_holders = 0
                        for step in range(edge(interval, depth, n), edge(interval + 1, depth, n)):
                            holders[n_holders] = step
                            n_holders += signals[i, step] == quantiles[i, quantile]
                        for output in range(amounts.shape[1]):
                            for holder in range(n_holders):
                                out[i, output, holders[holder]] += amounts[i, output, quantile] / n_holders
                        quantile += 1
    return out.base


def ramps(const double[:, ::1] rows, const double[:, ::1] starts, const double[:, ::1] slopes, bint summed):
    """[row, ramp, column] = (rows - starts[ramp]) * slopes[ramp], held within 0 and 1. `summed` adds up the ramps."""
    cdef idx width = rows.shape[1], i, ramp, first
    cdef double[:, :, ::1] out = np.empty((rows.shape[0], 1 if summed else starts.shape[0], width))
    with nogil:
        for first from 0 <= first < width by 256:  # so that the knots stay in cache
            for i in range(rows.shape[0]):
                for ramp in range(starts.shape[0]):
                    loops_for(True).ramp(&rows[i, first], &starts[ramp, first], &slopes[ramp, first],
                                         min(256, width - first), summed and ramp,
                                         &out[i, 0 if summed else ramp, first])
    return out.base
