"""One view of dense and sparse data for every kernel."""

cimport cython
from libc.math cimport isfinite

from rpe._core.common.loops cimport loops_for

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
        cdef idx size = X.n_rows * X.n_columns if X.starts == NULL else X.starts[X.n_rows], at = 0
        cdef bint finite
        with nogil:
            finite = loops_for(True).all_finite(X.values, size)
        if finite:
            return None
        while isfinite(X.values[at]):
            at += 1
        if X.starts == NULL:
            return at // X.n_columns, at % X.n_columns
        return int(np.searchsorted(self.owners[1], at, "right")) - 1, X.columns[at]
