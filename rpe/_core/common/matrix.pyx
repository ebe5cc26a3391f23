"""One view of dense and sparse data for every kernel."""

cimport cython

import numpy as np


cdef Rows sparse_rows(X, idx n_rows, idx n_columns, list owners) except *:
    cdef const double[::1] values = np.ascontiguousarray(X.data)
    cdef const int64_t[::1] starts = np.ascontiguousarray(X.indptr, np.int64)
    cdef const int64_t[::1] columns = np.ascontiguousarray(X.indices, np.int64)
    owners += [values, starts, columns]
    if values.shape[0] == 0:
        return Rows(n_rows, n_columns, NULL, &starts[0], NULL)
    return Rows(n_rows, n_columns, &values[0], &starts[0], &columns[0])


@cython.final
cdef class Matrix:
    """A C-ordered float64 array, or a canonical float64 CSR matrix with, if columns are read, its CSC twin."""

    def __init__(self, X, by_column=None):
        cdef const double[:, ::1] dense
        if isinstance(X, np.ndarray):
            dense = X
            self.owners = [X]
            self.rows = Rows(dense.shape[0], dense.shape[1], &dense[0, 0], NULL, NULL)
            return
        self.owners = []
        self.rows = sparse_rows(X, X.shape[0], X.shape[1], self.owners)
        if by_column is not None:
            self.transposed = sparse_rows(by_column, X.shape[1], X.shape[0], self.owners)

    def first_nonfinite(self):
        """The row and column of the first NaN or infinity, or None."""
        cdef const Rows* X = &self.rows
        cdef idx i, at, start, stop
        cdef double count = 0
        with nogil:
            for i in range(X.n_rows):
                start = i * X.n_columns if X.starts == NULL else X.starts[i]
                stop = start + X.n_columns if X.starts == NULL else X.starts[i + 1]
                count = count_nonfinite(X.values, start, stop)
                if count:
                    break
        if count:
            for at in range(start, stop):
                if count_nonfinite(X.values, at, at + 1):
                    return i, at - start if X.starts == NULL else X.columns[at]
        return None


cdef inline double count_nonfinite(const double* values, idx start, idx stop) noexcept nogil:
    """Zero if every value is finite, else NaN. Four sums let the compiler use vectors."""
    cdef double[4] sums = [0, 0, 0, 0]
    cdef idx r
    while start + 4 <= stop:
        for r in range(4):
            sums[r] += values[start + r] * 0
        start += 4
    for r in range(start, stop):
        sums[0] += values[r] * 0
    return sums[0] + sums[1] + sums[2] + sums[3]
