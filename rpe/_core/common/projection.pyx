"""Applies projections to rows. Rows are centred and scaled as they are read, so the data is never copied."""

cimport cython
from libc.math cimport copysign, fabs
from libc.stdint cimport uint8_t

from rpe._core.common.loops cimport LANES, Loops, loops_for
from rpe._core.common.matrix cimport Matrix, segment, value_at
from rpe._core.common.workspace cimport close_arena, open_arena, stopped, take

import numpy as np


cdef double* take_row_buffer(Arena* arena, idx n_rows) noexcept nogil:
    return <double*>take(arena, (min(n_rows, <idx>HEIGHT) + 1) * DEPTH, sizeof(double))


cdef void load_rows(const Rows* X, Scaling scaling, const int64_t* rows, idx first, idx n_rows, idx start, idx depth,
                    real* out, double* spare) noexcept nogil:
    """out[i][:depth] = features from `start` of row rows[first + i], or of row first + i if `rows` is NULL."""
    cdef const Loops* loops = loops_for(real is double)
    cdef idx i, row
    for i in range(n_rows):
        row = first + i if rows == NULL else rows[first + i]
        loops.normalise(segment(X, row, start, depth, spare), scaling.centre + start, scaling.scale + start, depth,
                        out + i * DEPTH)


cdef void multiply(const Rows* X, Scaling scaling, const int64_t* rows, idx first, idx n_rows, const void* strips,
                   bint in_float32, idx strip_step, idx n_strips, real* out, idx step, double* buffer) noexcept nogil:
    """out[strip][i][lane] = row i times strips[strip][:][lane], which is float32 if `in_float32`."""
    cdef const Loops* loops = loops_for(real is double)
    cdef real* loaded = <real*>(buffer + DEPTH)
    cdef idx start, top, depth, height
    for start from 0 <= start < X.n_columns by DEPTH:
        depth = min(<idx>DEPTH, X.n_columns - start)
        for top from 0 <= top < n_rows by HEIGHT:
            height = min(<idx>HEIGHT, n_rows - top)
            load_rows(X, scaling, rows, first + top, height, start, depth, loaded, buffer)
            if in_float32:
                loops.product_float32(loaded, DEPTH, 1, height, depth, <const float*>strips + start * LANES,
                                      strip_step, n_strips, out + top * LANES, step, start > 0)
            else:
                loops.product(loaded, DEPTH, 1, height, depth, <const real*>strips + start * LANES,
                              strip_step, n_strips, out + top * LANES, step, start > 0)


@cython.final
cdef class Projector:
    """The projections of fitted members.

    Either matrices[pack, dimension, feature, lane] with a centre and scale for each feature, or
    features[pack, dimension, lane] with a centre and scale of the same shape.
    """

    def __init__(self, array, centre, scale):
        cdef const double[::1] centres = centre.reshape(-1), scales = scale.reshape(-1)
        cdef const uint8_t[::1] raw = array.reshape(-1).view(np.uint8)
        self.owners = raw, centres, scales
        self.n_packs, self.d = array.shape[0], array.shape[1]
        self.scaling = Scaling(&centres[0], &scales[0])
        self.in_float32 = array.dtype == np.float32
        if array.dtype == np.int64:
            self.features = <const int64_t*>&raw[0]
        else:
            self.matrices = &raw[0]

    cdef void apply(self, const Rows* X, const int64_t* rows, idx first, idx n_rows, idx first_pack, idx n_packs,
                    double* out, idx step, double* buffer) noexcept nogil:
        """out[pack * d + dimension][i][lane], in float64."""
        cdef idx skipped = first_pack * self.d * LANES, i, strip, lane, at, row
        cdef double value
        if self.features == NULL:
            skipped *= X.n_columns * (sizeof(float) if self.in_float32 else sizeof(double))
            multiply(X, self.scaling, rows, first, n_rows, <const char*>self.matrices + skipped, self.in_float32,
                     X.n_columns * LANES, n_packs * self.d, out, step, buffer)
            return
        for i in range(n_rows):
            row = first + i if rows == NULL else rows[first + i]
            if X.starts == NULL:
                loops_for(True).gather(X.values + row * X.n_columns, self.features + skipped,
                                       self.scaling.centre + skipped, self.scaling.scale + skipped, n_packs * self.d,
                                       out + i * LANES, step)
                continue
            for strip in range(n_packs * self.d):
                for lane in range(LANES):
                    at = skipped + strip * LANES + lane
                    value = (value_at(X, row, self.features[at]) - self.scaling.centre[at]) * self.scaling.scale[at]
                    out[strip * step + i * LANES + lane] = value if fabs(value) < 1e100 else copysign(1e100, value)

    def project(self, Matrix X, idx first_pack, idx n_packs):
        """The rows under some packs, as an array [pack, dimension, row, lane]."""
        cdef idx n = X.rows.n_rows
        cdef double[:, :, :, ::1] out = np.empty((n_packs, self.d, n, LANES))
        cdef uint8_t[2] flags = [0, 0]
        cdef Arena arena = open_arena(flags)
        cdef double* buffer = take_row_buffer(&arena, n)
        if stopped(flags):
            raise MemoryError
        with nogil:
            self.apply(&X.rows, NULL, 0, n, first_pack, n_packs, &out[0, 0, 0, 0], n * LANES, buffer)
        close_arena(&arena)
        return out.base
