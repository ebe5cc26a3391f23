"""Breiman's cut: among some random features, the one that lowers the misclassification count most.

Equal counts, and so every cell in which no cut lowers the count, are settled by the Gini impurity, and
then by the order in which the features were drawn.
"""

from libc.string cimport memset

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
        <int64_t*>take(arena, n, size), <int64_t*>take(arena, n, size), <int64_t*>take(arena, n, size),
        <int64_t*>take(arena, n_classes, size), <int64_t*>take(arena, n_classes, size),
    )


cdef void order_rows(Scanner* s, const int64_t* rows, idx size, idx feature) noexcept nogil:
    """Sorts in linear time: each row joins the list of its rank, and a two-level bitmap finds the lists."""
    cdef idx n = s.X.n_rows, found = 0, i, top, word
    cdef int64_t rank, link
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
                    s.ordered[found], s.ordered_ranks[found] = rows[link - 1], rank
                    link = s.links[link - 1]
                    found += 1


cdef void scan(Scanner* s, idx size, idx feature, Best* best) noexcept nogil:
    cdef int64_t most = 0, n_left = 0, n_right = 0, squares_left = 0, squares_right = 0, copies, label
    cdef idx i
    cdef double purity
    memset(s.left, 0, s.n_classes * sizeof(int64_t))
    memset(s.right, 0, s.n_classes * sizeof(int64_t))
    for i in range(size - 1, -1, -1):
        label, copies = s.y[s.ordered[i]], s.copies[s.ordered[i]]
        squares_right += copies * (2 * s.right[label] + copies)
        s.right[label] += copies
        n_right += copies
        most = s.right_most[i] = max(most, s.right[label])
    most = 0
    for i in range(size - 1):
        label, copies = s.y[s.ordered[i]], s.copies[s.ordered[i]]
        squares_left += copies * (2 * s.left[label] + copies)
        squares_right -= copies * (2 * s.right[label] - copies)
        s.left[label] += copies
        s.right[label] -= copies
        n_left += copies
        n_right -= copies
        most = max(most, s.left[label])
        if most + s.right_most[i + 1] >= best.right and s.ordered_ranks[i] < s.ordered_ranks[i + 1]:
            purity = (<double>squares_left * n_right + <double>squares_right * n_left) / (<double>n_left * n_right)
            if most + s.right_most[i + 1] > best.right or purity > best.purity:
                best[0] = Best(most + s.right_most[i + 1], purity, feature, s.ordered[i], s.ordered[i + 1])


cdef Cut best_cut(Scanner* s, Stream* stream, const int64_t* rows, idx size, idx max_features) noexcept nogil:
    """Draws more than `max_features` only while none can cut. s.features must hold each feature once."""
    cdef Best best = Best(-1, 0, -1, 0, 0)
    cdef idx drawn = 0, feature
    cdef double low, high, middle
    while drawn < s.X.n_columns and (drawn < max_features or best.feature < 0):
        feature = draw_next(stream, s.features, drawn, s.X.n_columns)
        order_rows(s, rows, size, feature)
        if s.ordered_ranks[0] < s.ordered_ranks[size - 1]:
            scan(s, size, feature, &best)
        drawn += 1
    if best.feature < 0:
        return Cut(-1, 0, 0)
    low, high = value_at(s.X, best.below, best.feature), value_at(s.X, best.above, best.feature)
    middle = low / 2 + high / 2
    return Cut(best.feature, value_at(s.ranks, best.feature, best.below), middle if low <= middle < high else low)
