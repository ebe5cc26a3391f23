"""Breiman's cut: among some random features, the one that lowers the misclassification count most.

Equal counts, and so every cell in which no cut lowers the count, are settled by the Gini impurity, and
then by the order in which the features were drawn.
"""

from libc.string cimport memcpy, memmove, memset

from rpe._core.common.matrix cimport value_at
from rpe._core.common.streams cimport draw_next
from rpe._core.common.workspace cimport take

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static int lowest_bit(uint64_t x) { unsigned long at; _BitScanForward64(&at, x); return (int)at; }
    #else
    #define lowest_bit(x) __builtin_ctzll(x)
    #endif
    """
    int lowest_bit(uint64_t x) nogil

cdef enum:
    ZEROS = -1  # in place of a row
    LOOKUP_COST = 8  # a search for one row in a sparse column, in steps of a walk along it

cdef struct Best:
    int64_t right  # rows that the two majorities get right
    double purity  # the sum over both sides of squared class counts / size, which rises as Gini falls
    idx feature
    idx below  # the rows on either side of the cut
    idx above


cdef Scanner open_scanner(Arena* arena, const Rows* X, const Rows* ranks, const int64_t* y, const int64_t* copies,
                          idx n_classes) noexcept nogil:
    cdef idx n = X.n_rows, size = sizeof(int64_t)
    return Scanner(
        X, ranks, y, copies, n_classes,
        <int64_t*>take(arena, X.n_columns, size),
        <uint64_t*>take(arena, 2 * n // 64 + 1, size), <uint64_t*>take(arena, 2 * n // 4096 + 1, size),
        <int64_t*>take(arena, 2 * n + 1, size), <int64_t*>take(arena, n, size),
        <Entry*>take(arena, n, sizeof(Entry)), <int64_t*>take(arena, n, size),
        <int64_t*>take(arena, n_classes, size), <int64_t*>take(arena, n_classes, size),
        <uint8_t*>take(arena, n, 1), <int64_t*>take(arena, n_classes, size), <int64_t*>take(arena, n_classes, size),
        <int64_t*>take(arena, n, size),
    )


cdef void order_rows(Scanner* s, const int64_t* rows, idx size, idx feature) noexcept nogil:
    """Sorts in linear time: each row joins the list of its rank, and a two-level bitmap finds the lists."""
    cdef idx n = s.X.n_rows, found = 0, i, top, word
    cdef int64_t rank, link, row
    cdef uint64_t words, bits
    for i in range(size):
        rank = <int64_t>value_at(s.ranks, feature, rows[i]) + n
        s.links[i], s.heads[rank] = s.heads[rank], i + 1
        s.present[rank >> 6] |= (<uint64_t>1) << (rank & 63)
        s.words[rank >> 12] |= (<uint64_t>1) << (rank >> 6 & 63)
    for top in range(2 * n // 4096 + 1):
        words, s.words[top] = s.words[top], 0
        while words:
            word = top * 64 + lowest_bit(words)
            bits, s.present[word] = s.present[word], 0
            words &= words - 1
            while bits:
                rank = word * 64 + lowest_bit(bits)
                link, s.heads[rank] = s.heads[rank], 0
                bits &= bits - 1
                while link:
                    row = rows[link - 1]
                    s.ordered[found] = Entry(row, rank - n, s.y[row], s.copies[row])
                    link = s.links[link - 1]
                    found += 1


cdef idx order_sparse(Scanner* s, idx feature) noexcept nogil:
    """Sorts the cell's non-zeros, and puts one entry a class for its zeros between them. Returns the entries' count."""
    cdef idx n_stored = 0, n_negative = 0, n_zero_classes = 0, at, i, label
    for at in range(s.ranks.starts[feature], s.ranks.starts[feature + 1]):
        if s.in_cell[s.ranks.columns[at]] and s.ranks.values[at] != 0:
            s.stored[n_stored] = s.ranks.columns[at]
            n_stored += 1
            n_negative += s.ranks.values[at] < 0
    if n_stored == 0:
        return 0
    order_rows(s, s.stored, n_stored, feature)
    memcpy(s.zero_counts, s.cell_counts, s.n_classes * sizeof(int64_t))
    for i in range(n_stored):
        s.zero_counts[s.ordered[i].label] -= s.ordered[i].copies
    for label in range(s.n_classes):
        n_zero_classes += s.zero_counts[label] > 0
    memmove(s.ordered + n_negative + n_zero_classes, s.ordered + n_negative, (n_stored - n_negative) * sizeof(Entry))
    at = n_negative
    for label in range(s.n_classes):
        if s.zero_counts[label] > 0:
            s.ordered[at] = Entry(ZEROS, 0, label, s.zero_counts[label])
            at += 1
    return n_stored + n_zero_classes


cdef void enter_cell(Scanner* s, const int64_t* rows, idx size) noexcept nogil:
    cdef idx i
    memset(s.cell_counts, 0, s.n_classes * sizeof(int64_t))
    for i in range(size):
        s.in_cell[rows[i]] = True
        s.cell_counts[s.y[rows[i]]] += s.copies[rows[i]]


cdef void leave_cell(Scanner* s, const int64_t* rows, idx size) noexcept nogil:
    cdef idx i
    for i in range(size):
        s.in_cell[rows[i]] = False


cdef void scan(Scanner* s, idx size, idx feature, Best* best) noexcept nogil:
    cdef int64_t most = 0, n_left = 0, n_right = 0, squares_left = 0, squares_right = 0, copies, label
    cdef idx i
    cdef double purity
    memset(s.left, 0, s.n_classes * sizeof(int64_t))
    memset(s.right, 0, s.n_classes * sizeof(int64_t))
    for i in range(size - 1, -1, -1):
        label, copies = s.ordered[i].label, s.ordered[i].copies
        squares_right += copies * (2 * s.right[label] + copies)
        s.right[label] += copies
        n_right += copies
        most = s.right_most[i] = max(most, s.right[label])
    most = 0
    for i in range(size - 1):
        label, copies = s.ordered[i].label, s.ordered[i].copies
        squares_left += copies * (2 * s.left[label] + copies)
        squares_right -= copies * (2 * s.right[label] - copies)
        s.left[label] += copies
        s.right[label] -= copies
        n_left += copies
        n_right -= copies
        most = max(most, s.left[label])
        if most + s.right_most[i + 1] >= best.right and s.ordered[i].rank < s.ordered[i + 1].rank:
            purity = (<double>squares_left * n_right + <double>squares_right * n_left) / (<double>n_left * n_right)
            if most + s.right_most[i + 1] > best.right or purity > best.purity:
                best[0] = Best(most + s.right_most[i + 1], purity, feature, s.ordered[i].row, s.ordered[i + 1].row)


cdef Cut best_cut(Scanner* s, Stream* stream, const int64_t* rows, idx size, idx max_features) noexcept nogil:
    """Draws more than `max_features` only while none can cut. s.features must hold each feature once."""
    cdef Best best = Best(-1, 0, -1, 0, 0)
    cdef bint sparse = s.ranks.starts != NULL
    cdef idx drawn = 0, feature, n_entries
    cdef double low, high, middle, key
    if sparse:
        enter_cell(s, rows, size)
    while drawn < s.X.n_columns and (drawn < max_features or best.feature < 0):
        feature = draw_next(stream, s.features, drawn, s.X.n_columns)
        if sparse and s.ranks.starts[feature + 1] - s.ranks.starts[feature] < LOOKUP_COST * size:
            n_entries = order_sparse(s, feature)
        else:
            order_rows(s, rows, size, feature)
            n_entries = size
        if n_entries and s.ordered[0].rank < s.ordered[n_entries - 1].rank:
            scan(s, n_entries, feature, &best)
        drawn += 1
    if sparse:
        leave_cell(s, rows, size)
    if best.feature < 0:
        return Cut(-1, 0, 0)
    low = 0 if best.below == ZEROS else value_at(s.X, best.below, best.feature)
    high = 0 if best.above == ZEROS else value_at(s.X, best.above, best.feature)
    key = 0 if best.below == ZEROS else value_at(s.ranks, best.feature, best.below)
    middle = low / 2 + high / 2
    return Cut(best.feature, key, middle if low <= middle < high else low)
