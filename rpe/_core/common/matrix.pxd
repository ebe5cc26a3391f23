cimport cython
from libc.stdint cimport int64_t

from rpe._core.common.loops cimport idx

cdef struct Rows:
    idx n_rows
    idx n_columns
    const double* values
    const int64_t* starts  # NULL when dense
    const int64_t* columns


@cython.final
cdef class Matrix:
    cdef Rows rows
    cdef Rows transposed
    cdef list owners


cdef inline idx first_stored(const Rows* X, idx i, idx j) noexcept nogil:
    """Where sparse row i stores its first value at or after column j."""
    cdef idx low = X.starts[i], high = X.starts[i + 1], middle
    while low < high:
        middle = (low + high) >> 1
        if X.columns[middle] < j:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline double value_at(const Rows* X, idx i, idx j) noexcept nogil:
    if X.starts == NULL:
        return X.values[i * X.n_columns + j]
    cdef idx at = first_stored(X, i, j)
    return X.values[at] if at < X.starts[i + 1] and X.columns[at] == j else 0


cdef inline const double* segment(const Rows* X, idx i, idx first, idx size, double* buffer) noexcept nogil:
    """X[i, first:first + size], in place when dense and in `buffer` when sparse."""
    if X.starts == NULL:
        return X.values + i * X.n_columns + first
    cdef idx at
    for at in range(size):
        buffer[at] = 0
    at = first_stored(X, i, first)
    while at < X.starts[i + 1] and X.columns[at] < first + size:
        buffer[X.columns[at] - first] = X.values[at]
        at += 1
    return buffer


cdef inline const double* column(Matrix X, idx j, double* buffer, idx* stride) noexcept nogil:
    """Column j and its stride. A sparse matrix must have been given its columns."""
    if X.rows.starts == NULL:
        stride[0] = X.rows.n_columns
        return X.rows.values + j
    stride[0] = 1
    return segment(&X.transposed, j, 0, X.rows.n_rows, buffer)
