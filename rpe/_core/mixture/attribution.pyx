"""Traces a change in the features of convolutions back to the values that the filters read.

Each feature's change from the baseline is first placed at positions of its filter. A fraction or a tally of wins is a
sum over positions already. An extreme or a run goes to where it lies, in whichever of the two rows has the greater.
A position's amount is then shared among the values that it read, by their squared distances from the baseline.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memset

from rpe._core.common.loops cimport LANES, TAPS, THRESHOLDS, idx, loops_for
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take
from rpe._core.mixture.convolution cimport EXTREMES, FRACTIONS, RUNS, WINS, Convolver, Slide, Work, bounded

cdef enum:
    MOST_FEATURES = THRESHOLDS * LANES  # of a pack

cdef struct Side:  # the row or the baseline, under the pack in hand
    Work work
    const float* signal
    float* responses  # [position][lane]
    double[MOST_FEATURES] features
    idx[MOST_FEATURES] first  # an extreme or a run lies at the positions first:last
    idx[MOST_FEATURES] last

cdef struct Tracing:
    Side row
    Side baseline
    double* squares  # of the row less the baseline, laid out as Work.channels
    double* rates  # [output], then likewise. A value's contribution is its rate times its square.
    double* totals  # [position]: the squares that it reads
    double* amounts  # [position], for one output
    double* signal_rates  # with margins
    float[MOST_FEATURES] slopes


cdef void open_tracing(Convolver c, Arena* arena, idx n_outputs, Tracing* t) noexcept nogil:
    cdef idx size = 2 * c.n_channels * c.length
    t.row.work, t.baseline.work = c.open_work(arena), c.open_work(arena)
    t.row.responses = <float*>take(arena, c.length * LANES, sizeof(float))
    t.baseline.responses = <float*>take(arena, c.length * LANES, sizeof(float))
    t.squares = <double*>take(arena, size, sizeof(double))
    t.rates = <double*>take(arena, n_outputs * size, sizeof(double))
    t.totals = <double*>take(arena, c.length, sizeof(double))
    t.amounts = <double*>take(arena, c.length, sizeof(double))
    t.signal_rates = <double*>c.take_with_margins(arena, sizeof(double))


cdef void respond(Convolver c, Side* side, idx pack, idx n_positions) noexcept nogil:
    """A product, whose rows start one value apart and whose columns lie a dilation apart."""
    loops_for(False).product(side.signal, 1, c.dilations[pack], n_positions, TAPS, &c.taps[pack, 0, 0], 0, 1,
                             side.responses, 0, False)


cdef void find_extreme(Side* side, idx feature, idx n_positions) noexcept nogil:
    cdef idx position = 0
    while position < n_positions - 1 and side.responses[position * LANES + feature % LANES] != side.features[feature]:
        position += 1
    side.first[feature], side.last[feature] = position, position + 1


cdef void find_run(Side* side, idx feature, idx n_positions, float threshold) noexcept nogil:
    """Its length is known. Each place for it is checked from the end, so that a miss rules out many places."""
    cdef idx longest = <idx>(side.features[feature] * n_positions + 0.5), first = 0, position = longest - 1
    cdef float sign = -1 if feature < MOST_FEATURES // 2 else 1
    cdef idx known = 0  # the positions first:known are beyond the threshold
    while position >= known and first + longest <= n_positions:
        if sign * side.responses[position * LANES + feature % LANES] > sign * threshold:
            position -= 1
        else:
            first, known, position = position + 1, first + longest, position + longest
    side.first[feature], side.last[feature] = first, min(first + longest, n_positions)


cdef inline Side* greater(Convolver c, Tracing* t, idx feature) noexcept nogil:
    """The side whose run is longer, or whose extreme is further out."""
    cdef bint is_lowest = c.pooling == EXTREMES and feature >= LANES
    return &t.row if (t.row.features[feature] > t.baseline.features[feature]) != is_lowest else &t.baseline


cdef void locate(Convolver c, Tracing* t, idx pack, idx n_positions) noexcept nogil:
    """Finds what every output needs: the features, and where their changes lie."""
    cdef idx feature
    c.pool(&t.row.work, t.row.signal, pack, t.row.features)
    c.pool(&t.baseline.work, t.baseline.signal, pack, t.baseline.features)
    if c.pooling == WINS:
        return
    respond(c, &t.row, pack, n_positions)
    respond(c, &t.baseline, pack, n_positions)
    for feature in range(c.n_features):
        if c.pooling == RUNS:
            find_run(greater(c, t, feature), feature, n_positions, (&c.thresholds[pack, 0, 0])[feature])
        else:
            find_extreme(greater(c, t, feature), feature, n_positions)


cdef void place_fractions(Convolver c, Tracing* t, idx pack, idx n_positions, const double* slopes) noexcept nogil:
    cdef const float* taps = &c.taps[pack, 0, 0]
    cdef const float* thresholds = &c.thresholds[pack, 0, 0]
    cdef idx dilation = c.dilations[pack], position, i
    cdef float[LANES] changes
    cdef double[4] sums
    for i in range(c.n_features):
        t.slopes[i] = bounded(slopes[i] / n_positions)
    loops_for(False).weigh_responses(t.row.signal, n_positions, dilation, taps, thresholds, t.slopes, t.row.responses)
    loops_for(False).weigh_responses(t.baseline.signal, n_positions, dilation, taps, thresholds, t.slopes,
                                     t.baseline.responses)
    for position in range(n_positions):
        for i in range(LANES):
            changes[i] = t.row.responses[position * LANES + i] - t.baseline.responses[position * LANES + i]
        for i in range(4):  # four short sums, which run side by side
            sums[i] = (<double>changes[i] + changes[i + 4]) + (<double>changes[i + 8] + changes[i + 12])
        t.amounts[position] = (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef void place_wins(Convolver c, Tracing* t, idx pack, idx n_positions, const double* slopes) noexcept nogil:
    """A feature is the root of a mean, and sqrt(a) - sqrt(b) = (a - b) / (sqrt(a) + sqrt(b))."""
    cdef const float* taps = &c.taps[pack, 0, 0]
    cdef idx dilation = c.dilations[pack], position, i
    cdef double both
    for i in range(2 * LANES):
        both = t.row.features[i] + t.baseline.features[i]
        t.slopes[i] = bounded(slopes[i] / both / n_positions) if both else 0
    loops_for(False).weigh_wins(t.row.signal, n_positions, dilation, taps, t.slopes, t.row.responses)
    loops_for(False).weigh_wins(t.baseline.signal, n_positions, dilation, taps, t.slopes, t.baseline.responses)
    for position in range(n_positions):
        t.amounts[position] = <double>t.row.responses[position] - t.baseline.responses[position]


cdef void place_located(Convolver c, Tracing* t, const double* slopes) noexcept nogil:
    cdef idx feature, position
    cdef double total, rate
    cdef Side* side
    for feature in range(c.n_features):
        side, total = greater(c, t, feature), 0
        for position in range(side.first[feature], side.last[feature]):
            total += t.totals[position]
        if total > 0:
            rate = slopes[feature] * (t.row.features[feature] - t.baseline.features[feature]) / total
            for position in range(side.first[feature], side.last[feature]):
                t.amounts[position] += rate * t.totals[position]


cdef void sum_squares(Convolver c, Tracing* t, idx pack, Slide slide) noexcept nogil:
    """Fills t.totals, by the steps that make the signal."""
    cdef Work* work = &t.row.work
    cdef idx i, j, k, shift
    cdef const double* squares
    memset(work.summed, 0, c.length * sizeof(double))
    for i in range(c.signs.shape[1]):
        if c.signs[pack, i]:
            squares = t.squares + c.offset(pack, i)
            for j in range(c.length):
                work.summed[j] += squares[j]
    squares = c.smooth(work, work.summed, slide, slide.span // 2)
    memset(t.totals, 0, slide.n_positions * sizeof(double))
    for k in range(TAPS):
        shift = slide.start + k * c.dilations[pack]
        for j in range(max(0, -shift), min(slide.n_positions, slide.size - shift)):
            t.totals[j] += squares[j + shift]


cdef void add_rates(Convolver c, Tracing* t, idx pack, Slide slide, double* rates) noexcept nogil:
    """Shares out t.amounts, by the transpose of `sum_squares`."""
    cdef idx i, j, k, shift
    cdef const double* summed
    cdef double* out
    for j in range(slide.n_positions):
        t.amounts[j] = t.amounts[j] / t.totals[j] if t.totals[j] > 0 else 0
    memset(t.signal_rates, 0, c.length * sizeof(double))
    for k in range(TAPS):
        shift = slide.start + k * c.dilations[pack]
        for j in range(max(0, -shift), min(slide.n_positions, slide.size - shift)):
            t.signal_rates[j + shift] += t.amounts[j]
    summed = c.smooth(&t.row.work, t.signal_rates, slide, (slide.span - 1) // 2)
    for i in range(c.signs.shape[1]):
        if c.signs[pack, i]:
            out = rates + c.offset(pack, i)
            for j in range(slide.size):
                out[j] += summed[j]


cdef void trace_pack(Convolver c, Tracing* t, idx pack, const double[:, ::1] slopes) noexcept nogil:
    cdef Slide slide = c.slide(pack)
    cdef const double* own
    cdef idx output
    t.row.signal = c.make_signal(&t.row.work, t.row.work.channels, pack)
    t.baseline.signal = c.make_signal(&t.baseline.work, t.baseline.work.channels, pack)
    sum_squares(c, t, pack, slide)
    if c.pooling != FRACTIONS:
        locate(c, t, pack, slide.n_positions)
    for output in range(slopes.shape[0]):
        own = &slopes[output, pack * c.n_features]
        memset(t.amounts, 0, slide.n_positions * sizeof(double))
        if c.pooling == FRACTIONS:
            place_fractions(c, t, pack, slide.n_positions, own)
        elif c.pooling == WINS:
            place_wins(c, t, pack, slide.n_positions, own)
        else:
            place_located(c, t, own)
        add_rates(c, t, pack, slide, t.rates + output * 2 * c.n_channels * c.length)


cdef void write_contributions(const double* rates, const double* squares, idx size, double* out) noexcept nogil:
    cdef idx j
    cdef double half
    for j in range(size):
        out[j] = rates[j] * squares[j]
    for j in range(size - 1):  # a difference belongs to two values; between two channels its square is zero
        half = rates[size + j] * squares[size + j] / 2
        out[j] += half
        out[j + 1] += half


def attribute(Convolver c, *, const double[:, ::1] rows, const double[::1] baseline, const double[:, :, ::1] slopes,
              idx stride, double[:, :, ::1] out, uint8_t[::1] flags):
    """Splits slopes[row, output] times (a row's features less the baseline's) among out[row, output, column].

    A row is traced through one pack in `stride`, and the next row through others.
    """
    cdef idx size = c.n_channels * c.length, n_outputs = slopes.shape[1], i, j, pack, output
    cdef Arena arena = open_arena(&flags[0])
    cdef Tracing t
    with nogil:
        open_tracing(c, &arena, n_outputs, &t)
        if not stopped(&flags[0]):
            c.load(&baseline[0], t.baseline.work.channels)
            for i in range(rows.shape[0]):
                c.load(&rows[i, 0], t.row.work.channels)
                for j in range(2 * size):
                    t.squares[j] = (<double>t.row.work.channels[j] - t.baseline.work.channels[j]) ** 2
                memset(t.rates, 0, n_outputs * 2 * size * sizeof(double))
                for pack in range(c.taps.shape[0]):
                    if (pack + i) % stride == 0:
                        trace_pack(c, &t, pack, slopes[i])
                for output in range(n_outputs):
                    write_contributions(t.rates + output * 2 * size, t.squares, size, &out[i, output, 0])
        close_arena(&arena)
