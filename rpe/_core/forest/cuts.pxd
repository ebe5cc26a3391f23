from libc.stdint cimport int64_t, uint8_t, uint64_t

from rpe._core.common.loops cimport idx
from rpe._core.common.matrix cimport Rows
from rpe._core.common.streams cimport Stream
from rpe._core.common.workspace cimport Arena

cdef struct Cut:
    idx feature  # -1 if the cell cannot be cut
    double key  # rows whose key is at most this go left
    double threshold  # the same cut in the data's own units

# Rows of one class that share a rank: one row, or all the class's zeros in a sparse column.
cdef struct Entry:
    int64_t row  # ZEROS for the zeros
    int64_t rank
    int64_t label
    int64_t copies

# What the search for a cell's best cut reads, and its scratch.
cdef struct Scanner:
    const Rows* X
    const Rows* ranks  # [feature][row]: whole numbers between -n and n, ordered as the values are
    const int64_t* y
    const int64_t* copies  # of each row in the tree's sample
    idx n_classes
    int64_t* features
    uint64_t* present  # one bit a rank
    uint64_t* words  # one bit a word of `present`
    int64_t* heads
    int64_t* links
    Entry* ordered
    int64_t* right_most
    int64_t* left
    int64_t* right
    # For sparse columns alone:
    uint8_t* in_cell  # by row
    int64_t* cell_counts  # by class
    int64_t* zero_counts  # by class
    int64_t* stored  # the cell's rows that are not zero in one column

cdef Scanner open_scanner(Arena* arena, const Rows* X, const Rows* ranks, const int64_t* y, const int64_t* copies,
                          idx n_classes) noexcept nogil

cdef Cut best_cut(Scanner* s, Stream* stream, const int64_t* rows, idx size, idx max_features) noexcept nogil
