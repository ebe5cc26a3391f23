"""Each member's share in the change of its votes, from a baseline to a row. `rpe._ensemble.slopes` gives the method."""

from libc.math cimport INFINITY, fabs, isfinite
from libc.string cimport memcpy

from rpe._core.common.loops cimport LANES, idx, loops_for

import numpy as np

# The most that a vote changes for each unit of log odds. A hard vote that flips on a small step says little of why.
cdef double STEEPEST = 2.0

cdef struct Pack:
    idx n_classes
    idx d
    idx step  # from one of a row's coordinates to the next
    idx precision_step  # from one class's precision to the next
    const double* means  # [class][d][lane]
    const double* precisions  # [class][d][d][lane]
    const double* offsets  # [class][lane]


cdef void read_row(const Pack* p, const double* z, double* gradients, double* posteriors) noexcept nogil:
    """Half of the gradient of each class's cost, as [class][d][lane], and posteriors[class][lane]."""
    cdef double[LANES] least, total, sums
    cdef const double* mean
    cdef const double* precision
    cdef idx k, a, b, lane
    for lane in range(LANES):
        least[lane], total[lane] = INFINITY, 0
    memcpy(posteriors, p.offsets, p.n_classes * LANES * sizeof(double))
    for k in range(p.n_classes):
        mean = p.means + k * p.d * LANES
        for a in range(p.d):
            for lane in range(LANES):
                sums[lane] = 0
            for b in range(p.d):
                precision = p.precisions + k * p.precision_step + (b * p.d + a) * LANES
                for lane in range(LANES):
                    sums[lane] += precision[lane] * (z[b * p.step + lane] - mean[b * LANES + lane])
            memcpy(gradients + (k * p.d + a) * LANES, sums, sizeof(sums))
            for lane in range(LANES):
                posteriors[k * LANES + lane] += sums[lane] * (z[a * p.step + lane] - mean[a * LANES + lane])
        for lane in range(LANES):
            least[lane] = min(least[lane], posteriors[k * LANES + lane])
    for k in range(p.n_classes):
        for lane in range(LANES):
            posteriors[k * LANES + lane] = (least[lane] - posteriors[k * LANES + lane]) / 2
    loops_for(True).exponentials(posteriors, p.n_classes * LANES)
    for k in range(p.n_classes * LANES):
        total[k % LANES] += posteriors[k]
    for k in range(p.n_classes * LANES):
        posteriors[k] /= total[k % LANES]


cdef void to_log_odds(const Pack* p, double* slopes, const double* weights, double* shares) noexcept nogil:
    """Turns the slopes of each class's cost into those of its log odds against its rivals, under `weights`."""
    cdef double[LANES] total
    cdef idx k, a, lane, at
    for lane in range(LANES):
        total[lane] = 0
    for k in range(p.n_classes * LANES):
        total[k % LANES] += weights[k]
    for k in range(p.n_classes * LANES):
        shares[k] = 1 / (total[k % LANES] - weights[k])
    for a in range(p.d):
        for lane in range(LANES):
            total[lane] = 0
        for k in range(p.n_classes):
            for lane in range(LANES):
                total[lane] += weights[k * LANES + lane] * slopes[(k * p.d + a) * LANES + lane]
        for k in range(p.n_classes):
            at = (k * p.d + a) * LANES
            for lane in range(LANES):
                slopes[at + lane] = ((total[lane] - weights[k * LANES + lane] * slopes[at + lane])
                                     * shares[k * LANES + lane] - slopes[at + lane]) / 2


cdef void to_votes(const Pack* p, const double* slopes, const double* z, const double* z0, const double* votes,
                   const double* votes0, const double* factors, double* out) noexcept nogil:
    """Stretches one class's slopes[d][lane] to give the change in its vote, times factors[lane]."""
    cdef double[LANES] change, steepness
    cdef double value
    cdef idx a, lane
    for lane in range(LANES):
        change[lane] = 0
    for a in range(p.d):
        for lane in range(LANES):
            change[lane] += slopes[a * LANES + lane] * (z[a * p.step + lane] - z0[a * p.step + lane])
    for lane in range(LANES):
        value = (votes[lane] - votes0[lane]) / change[lane] if fabs(change[lane]) > 1e-12 else 0
        steepness[lane] = max(-STEEPEST, min(value, STEEPEST)) * factors[lane]
    for a in range(p.d * LANES):
        value = slopes[a] * steepness[a % LANES]
        out[a] = value if isfinite(value) else 0


def vote_slopes(const double[:, :, :, ::1] z, const double[:, :, :, ::1] votes, *, const double[:, :, :, ::1] means,
                const double[:, :, :, :, ::1] precisions, const double[:, :, ::1] offsets,
                const double[:, :, ::1] factors):
    """[row, class, pack, d, lane], for the rows after the first, which is the baseline.

    They are z[pack, d, row, lane] and have votes[row, pack, class, lane]. Slopes are times factors[pack, class, lane].
    """
    cdef idx n = z.shape[2], K = means.shape[1], d = z.shape[1], pack, i, k
    cdef double[:, :, :, :, ::1] out = np.empty((n - 1, K, z.shape[0], d, LANES))
    cdef double[:, ::1] gradients = np.empty((2, K * d * LANES)), posteriors = np.empty((3, K * LANES))
    cdef Pack p = Pack(K, d, n * LANES, d * d * LANES if precisions.shape[1] > 1 else 0, NULL, NULL, NULL)
    with nogil:
        for pack in range(z.shape[0]):
            p.means, p.precisions = &means[pack, 0, 0, 0], &precisions[pack, 0, 0, 0, 0]
            p.offsets = &offsets[pack, 0, 0]
            read_row(&p, &z[pack, 0, 0, 0], &gradients[0, 0], &posteriors[0, 0])
            for i in range(1, n):
                read_row(&p, &z[pack, 0, i, 0], &gradients[1, 0], &posteriors[1, 0])
                for k in range(K * d * LANES):
                    gradients[1, k] += gradients[0, k]  # the secant, which is exact for a quadratic
                for k in range(K * LANES):
                    posteriors[1, k] += posteriors[0, k] + 1e-6
                to_log_odds(&p, &gradients[1, 0], &posteriors[1, 0], &posteriors[2, 0])
                for k in range(K):
                    to_votes(&p, &gradients[1, k * d * LANES], &z[pack, 0, i, 0], &z[pack, 0, 0, 0],
                             &votes[i, pack, k, 0], &votes[0, pack, k, 0], &factors[pack, k, 0],
                             &out[i - 1, k, pack, 0, 0])
    return out.base
