"""Compares rows with the training rows column by column, and with their principal subspace."""

from libc.math cimport fabs, isnan, log, sqrt
from libc.stdint cimport int64_t

from rpe._core.common.loops cimport LANES, Loops, idx, loops_for

import numpy as np

#: Values are held within this many units of zero, so that their squares are finite.
cdef double FARTHEST = 1e100
#: Of a row's squared length. Below this its distance from the subspace is lost in the rounding of the axes.
cdef double RESOLUTION = 1e-4
#: Squared distances under these, from the subspace and from a class, all count as none.
cdef double NEAR_SUBSPACE = 1e-6, NEAR_CLASS = 1e-3

cdef enum:
    HEIGHT = 12  # rows multiplied at a time


cdef inline double larger(double most, double value) noexcept nogil:
    """NaN is never the larger."""
    return value if value > most else most


cdef double largest_z_score(const double* row, const double* centre, const double* scale, idx p) noexcept nogil:
    cdef double[4] most = [0, 0, 0, 0]  # four, so that no comparison waits for the one before
    cdef idx j, lane
    for j in range(0, p - 3, 4):
        for lane in range(4):
            most[lane] = larger(most[lane], fabs((row[j + lane] - centre[j + lane]) * scale[j + lane]))
    for j in range(p - p % 4, p):
        most[0] = larger(most[0], fabs((row[j] - centre[j]) * scale[j]))
    return min(max(most[0], most[1], most[2], most[3]), FARTHEST)


def largest_z_scores(const double[:, ::1] rows, const double[::1] centre, const double[::1] scale, double[:] out):
    """out[row] = log(1 + the largest |x - centre| * scale). Gaps are passed over."""
    cdef idx i
    with nogil:
        for i in range(rows.shape[0]):
            out[i] = log(1 + largest_z_score(&rows[i, 0], &centre[0], &scale[0], rows.shape[1]))


def mean_sizes(const double[:, ::1] rows, const double[::1] scale):
    """Half of each row's mean absolute value, and the fraction of the row that is missing.

    A column whose `scale` is 0 counts as missing. A row with no value has the size 0.
    """
    cdef idx p = rows.shape[1], i, j, n_values
    cdef double[:, ::1] out = np.empty((2, rows.shape[0]))
    cdef double size, total, step = 0.5 / p  # no sum of these can overflow
    with nogil:
        for i in range(rows.shape[0]):
            total, n_values = 0, 0
            for j in range(p):
                size = fabs(rows[i, j]) * step
                if size == size and scale[j] > 0:
                    total, n_values = total + size, n_values + 1
            out[0, i], out[1, i] = total * (<double>p / max(n_values, 1)), <double>(p - n_values) / p
    return out.base


def gather(const double[:, ::1] rows, const int64_t[::1] columns, double unit, double[:, ::1] out):
    """out = rows[:, columns] * unit, held within FARTHEST. Returns whether it has a gap."""
    cdef idx i, j
    cdef double value
    cdef bint has_gap = False
    with nogil:
        for i in range(rows.shape[0]):
            for j in range(columns.shape[0]):
                value = rows[i, columns[j]] * unit
                if not fabs(value) <= FARTHEST:
                    has_gap |= isnan(value) != 0
                    value = value if isnan(value) else FARTHEST if value > 0 else -FARTHEST
                out[i, j] = value
    return has_gap


def shapes(const double[:, ::1] rows):
    """Each row less its own mean, over its own standard deviation. A flat row gives zeros."""
    cdef const Loops* loops = loops_for(True)
    cdef idx p = rows.shape[1], i, j
    cdef double[:, ::1] out = np.empty((rows.shape[0], p))
    cdef double[::1] ones = np.ones(p)
    cdef double* shape
    cdef double first, mean, factor
    with nogil:
        for i in range(rows.shape[0]):
            shape, first = &out[i, 0], rows[i, 0]
            for j in range(p):  # measured from one of its own values, a flat row is exactly zero
                shape[j] = rows[i, j] - first
            mean = loops.dot(shape, &ones[0], p) / p
            for j in range(p):
                shape[j] -= mean
            factor = sqrt(loops.dot(shape, shape, p) / p)
            factor = 1 / factor if factor > 0 else 0
            for j in range(p):
                shape[j] *= factor
    return out.base


cdef inline double product_with(const double* products, idx vector) noexcept nogil:
    return products[vector // LANES * HEIGHT * LANES + vector % LANES]


cdef double from_subspace(const double* products, idx n_axes, double length, idx p) noexcept nogil:
    cdef double rest = length
    cdef idx a
    for a in range(n_axes):
        rest -= product_with(products, a) * product_with(products, a)
    return (max(rest, 0) + RESOLUTION * length) / p + NEAR_SUBSPACE


cdef double from_class(const double* products, idx n_axes, const double* priors, idx n_classes) noexcept nogil:
    cdef double squares = 0, best = -FARTHEST, score
    cdef idx k
    for k in range(n_classes):
        score = max(-FARTHEST, min(FARTHEST, product_with(products, n_axes + k) + priors[k]))
        squares, best = squares + score * score, max(best, score)
    return max(squares - 2 * best + 1, 0) + NEAR_CLASS


def distances(const double[:, ::1] rows, const double[::1] centre, const double[::1] scale,
              const float[:, :, ::1] packs, idx n_axes, const double[::1] priors, double[:, :] out):
    """out[row] = the logarithms of two squared distances of z = (x - centre) * scale.

    packs[pack, column, lane] holds orthonormal axes, and then each class's ridge coefficients. The first distance
    is from the span of the axes, over the number of columns. The second is that of the ridge scores from the nearest
    class's indicator.
    """
    cdef const Loops* loops = loops_for(True)
    cdef idx n = rows.shape[0], p = rows.shape[1], first, height, i
    cdef double[::1] scratch = np.empty(HEIGHT * packs.shape[0] * LANES + min(n, <idx>HEIGHT) * p)
    cdef double* products = &scratch[0]  # [pack][row][lane]
    cdef double* z = products + HEIGHT * packs.shape[0] * LANES
    cdef double length
    with nogil:
        for first from 0 <= first < n by HEIGHT:
            height = min(<idx>HEIGHT, n - first)
            for i in range(height):
                loops.normalise(&rows[first + i, 0], &centre[0], &scale[0], p, z + i * p)
            loops.product_float32(z, p, 1, height, p, &packs[0, 0, 0], p * LANES, packs.shape[0], products,
                                  HEIGHT * LANES, False)
            for i in range(height):
                length = loops.dot(z + i * p, z + i * p, p)
                out[first + i, 0] = log(from_subspace(products + i * LANES, n_axes, length, p))
                out[first + i, 1] = log(from_class(products + i * LANES, n_axes, &priors[0], priors.shape[0]))
