"""The scaled training rows in 32 or 16 bits, for a search of dense projections.

A search only ranks its candidates, and the winners are fitted again in float64. So LDA and QDA, which do not depend on
a projection's scale and can tell when it is too coarse, are searched in 16-bit integers.
"""

cimport cython

from rpe._core.common.loops cimport LANES, Loops, loops_for
from rpe._core.common.matrix cimport segment
from rpe._core.common.projection cimport DEPTH, HEIGHT

import numpy as np

cdef idx MOST_VALUES = 1 << 22
# A normal number is under 6.7, so it fits int16 at this scale. Its product with a row of LONGEST_ROW has a standard
# deviation of 2^28, so eight of those fit int32.
cdef double NORMAL_SCALE = 2 ** 12, LONGEST_ROW = 2 ** 16, LARGEST_VALUE = 2 ** 15 - 1
# Rows stay in float32 if the longest is over this many times the median, since the others would get few digits.
cdef double OUTLYING = 8
# A class must spread this many times as far as the rounding does, in every direction of a projection.
cdef double CLEAR = 16


@cython.final
cdef class NarrowRows:
    cdef void multiply(self, const int64_t* rows, idx n_rows, float* strips, idx step, idx n_strips, float* out,
                       idx out_step) noexcept nogil:
        """As `projection.multiply`. In pairs it is right up to a factor, and overwrites the strips of normals."""
        cdef const Loops* loops = loops_for(False)
        cdef idx width = self.values.shape[1], start, top, i
        for i in range(n_strips if self.in_pairs else 0):
            loops.round_to_pairs(strips + i * step, self.n_columns, <float>NORMAL_SCALE)
        for start from 0 <= start < width by DEPTH:
            for top from 0 <= top < n_rows by HEIGHT:
                (loops.product_of_pairs if self.in_pairs else loops.product_of_rows)(
                    rows + top, &self.values[0, start], width, 1, min(<idx>HEIGHT, n_rows - top),
                    min(<idx>DEPTH, width - start), strips + start * LANES, step, n_strips, out + top * LANES, out_step,
                    start > 0)


cdef scaled_rows(Matrix X, Scaling scaling):
    """With a last column of zeros, if that makes their number even."""
    cdef idx n = X.rows.n_rows, p = X.rows.n_columns, i
    cdef float[:, ::1] out = np.zeros((n, p + p % 2), np.float32)
    cdef double[::1] buffer = np.empty(p)
    with nogil:
        for i in range(n):
            loops_for(False).normalise(segment(&X.rows, i, 0, p, &buffer[0]), scaling.centre, scaling.scale, p,
                                       &out[i, 0])
    return out.base


cdef NarrowRows narrow_rows(Matrix X, Scaling scaling, bint may_round):
    """None if the copy would be large."""
    if X.rows.n_rows * X.rows.n_columns > MOST_VALUES:
        return None
    cdef NarrowRows narrow = NarrowRows()
    rows, narrow.n_columns = scaled_rows(X, scaling), X.rows.n_columns
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=float))
    narrow.in_pairs = may_round and 0 < lengths.max() <= OUTLYING * np.median(lengths)
    if narrow.in_pairs:
        rows *= np.float32(min(LONGEST_ROW / lengths.max(), LARGEST_VALUE / np.abs(rows).max()))
        narrow.values = np.rint(rows).astype(np.int16).view(np.float32)
        narrow.least_variance = (CLEAR * NORMAL_SCALE) ** 2 * narrow.n_columns / 12
    else:
        narrow.values = np.ascontiguousarray(rows[:, :narrow.n_columns])
    return narrow
