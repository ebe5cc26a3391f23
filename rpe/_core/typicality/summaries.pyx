"""Summarises each channel of a row in ways that show an instrument's faults. A table's row is one channel."""

from libc.math cimport INFINITY, asinh, fabs, isnan, log, sqrt

from rpe._core.common.loops cimport idx, loops_for

import numpy as np

cdef enum:
    NOISE, ROW_SIZE, SIZE, LEVEL, SPREAD, ROUGHNESS, SLOW_ROUGHNESS, JUMP, REPEATS, AT_TOP, AT_BOTTOM, N_SUMMARIES

PER_CHANNEL = N_SUMMARIES

#: Of a channel's usual spread. Anything smaller counts as flat, which keeps logarithms finite.
cdef double FLAT = 1e-4
#: Added to the fraction of values that tie, so that a tie or two by chance counts for little.
cdef double CHANCE_TIES = 0.02
#: The lag of the second roughness. Beside lag 1, it tells a fast oscillation from noise.
cdef idx SLOW_LAG = 3
#: Regular gaps can leave no neighbours, which would pass for perfect smoothness. They are closed, if this many values
#: are left.
cdef idx LEAST_CLOSED = 16


cdef idx drop_gaps(const double* values, idx n, double* out) noexcept nogil:
    """Returns how many are left. `out` may be `values`."""
    cdef idx n_left = 0, j
    cdef double value
    for j in range(n):
        value = out[n_left] = values[j]
        n_left += value == value
    return n_left


cdef idx differences(const double* values, idx n, idx lag, bint has_gaps, double* out) noexcept nogil:
    """Returns their number."""
    cdef idx j
    for j in range(n - lag):
        out[j] = values[j + lag] - values[j]
    return drop_gaps(out, n - lag, out) if has_gaps else max(n - lag, 0)


cdef inline double root_mean_square(const double* values, idx n) noexcept nogil:
    return sqrt(loops_for(True).dot(values, values, n) / max(n, 1))


cdef double usual_bend(const double* values, idx n, bint has_gaps, const double* ones, double* spare) noexcept nogil:
    """The squared mean root of the second differences' sizes. Like a median, it heeds noise more than a few peaks."""
    cdef idx n_bends = max(n - 2, 0), j
    for j in range(n_bends):
        spare[j] = sqrt(fabs((values[j + 2] - values[j + 1]) - (values[j + 1] - values[j])))
    if has_gaps:
        n_bends = drop_gaps(spare, n_bends, spare)
    cdef double mean = loops_for(True).dot(spare, ones, n_bends) / max(n_bends, 1)
    return mean * mean


cdef void find_range(const double* values, idx n, double* bottom, double* top) noexcept nogil:
    cdef double[4] least, most  # four, so that no comparison waits for the one before
    cdef idx j, lane
    for lane in range(4):
        least[lane] = most[lane] = values[0] if n else 0
    for j in range(0, n - 3, 4):
        for lane in range(4):
            least[lane], most[lane] = min(least[lane], values[j + lane]), max(most[lane], values[j + lane])
    for j in range(n - n % 4, n):
        least[0], most[0] = min(least[0], values[j]), max(most[0], values[j])
    bottom[0], top[0] = min(least[0], least[1], least[2], least[3]), max(most[0], most[1], most[2], most[3])


cdef idx count_equal(const double* values, idx n, double target) noexcept nogil:
    cdef idx count = 0, j
    for j in range(n):
        count += values[j] == target
    return count


cdef bint has_neighbours(const double* values, idx n) noexcept nogil:
    """Whether the gaps leave a second difference, and a difference at SLOW_LAG."""
    cdef bint bend = False, slow = False
    cdef idx j
    for j in range(n - SLOW_LAG):
        bend |= not isnan(values[j] + values[j + 1] + values[j + 2])
        slow |= not isnan(values[j] + values[j + SLOW_LAG])
    return bend and slow


cdef inline double log_fraction(double ties, double chances) noexcept nogil:
    return log(max(ties, 0) / max(chances, 1) + CHANCE_TIES)


cdef double summarise_channel(const double* channel, idx length, double unit, const double* ones, double* spare,
                              double* out) noexcept nogil:
    """All but ROW_SIZE, from the values that it has. Returns their mean square."""
    cdef idx n = drop_gaps(channel, length, spare), n_steps, j
    if LEAST_CLOSED <= n < length and not has_neighbours(channel, length):
        return summarise_channel(spare, n, unit, ones, spare + length, out)
    cdef double flat = FLAT * unit, mean = loops_for(True).dot(spare, ones, n) / max(n, 1), spread, step, bottom, top
    find_range(spare, n, &bottom, &top)
    out[AT_TOP] = log_fraction(count_equal(spare, n, top) - 1, n - 1)
    out[AT_BOTTOM] = log_fraction(count_equal(spare, n, bottom) - 1, n - 1)
    for j in range(n):
        spare[j] -= mean
    spread = root_mean_square(spare, n)
    out[SIZE] = log(sqrt(mean * mean + spread * spread) + flat)
    out[LEVEL] = asinh(mean / unit)
    out[SPREAD] = log(spread + flat)

    n_steps = differences(channel, length, 1, n < length, spare)
    step = root_mean_square(spare, n_steps)
    find_range(spare, n_steps, &bottom, &top)
    out[ROUGHNESS] = log((step + flat) / (spread + flat))
    out[JUMP] = log((max(top, -bottom) + flat) / (step + flat))
    out[REPEATS] = log_fraction(count_equal(spare, n_steps, 0), n_steps)

    n_steps = differences(channel, length, SLOW_LAG, n < length, spare)
    out[SLOW_ROUGHNESS] = log((root_mean_square(spare, n_steps) + flat) / (spread + flat))
    out[NOISE] = log((usual_bend(channel, length, n < length, ones, spare) + flat) / (spread + flat))
    return mean * mean + spread * spread


def summarise_channels(const double[:, ::1] rows, const double[::1] units, idx length):
    """[row, channel, summary]. The rows start with their channels, each of `length` values, and may have gaps.

    `units` holds each channel's usual spread.
    """
    cdef idx n_channels = units.shape[0], i, c
    cdef double[:, :, ::1] out = np.empty((rows.shape[0], n_channels, N_SUMMARIES))
    cdef double[::1] ones = np.ones(length), spare = np.empty(2 * length)
    cdef double squares
    with nogil:
        for i in range(rows.shape[0]):
            squares = 0
            for c in range(n_channels):
                squares += summarise_channel(&rows[i, c * length], length, units[c], &ones[0], &spare[0], &out[i, c, 0])
            for c in range(n_channels):
                out[i, c, ROW_SIZE] = log(sqrt(squares / n_channels) + FLAT * units[c])
    return out.base


def nearest_class(const double[:, :, ::1] summaries, const double[:, :, ::1] means, const double[:, :, ::1] variances,
                  const double[:, ::1] gap_variances, const double[:, ::1] gap_odds, double[:] out):
    """out[row] = the least, over the classes, of a norm of its summaries' z-scores.

    A summary's variance is variances[class, channel] + gap_odds[row, channel] * gap_variances[channel]. Squares are
    summed within a channel, where a fault moves several summaries. Those sums are squared again, so that one broken
    channel is not lost among many sound ones.
    """
    cdef idx i, k, c, s
    cdef double least, total, squares, offset
    with nogil:
        for i in range(summaries.shape[0]):
            least = INFINITY
            for k in range(means.shape[0]):
                total = 0
                for c in range(summaries.shape[1]):
                    squares = 0
                    for s in range(N_SUMMARIES):
                        offset = summaries[i, c, s] - means[k, c, s]
                        squares += offset * offset / (variances[k, c, s] + gap_odds[i, c] * gap_variances[c, s])
                    total += squares * squares
                least = min(least, total)
            out[i] = sqrt(sqrt(least))
