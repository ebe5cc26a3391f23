"""LDA and QDA in closed form, for a pack of candidates or members at once.

A row goes to the class of least cost: its squared Mahalanobis distance q, plus log det covariance,
minus 2 log prior. A covariance is a scatter matrix over dof = n - K (LDA) or n_r - 1 (QDA).

A covariance that is singular, or would be without one row, gains one imaginary row that is spread like
all the rows together. Directions in which no row varies are ignored. Both repairs commute with linear
maps, so candidates need not be orthonormal.

Leaving out a row v (taken from its class mean) of a class of n_r rows, with c = n_r / (n_r - 1),
takes c v v' from the scatter. With h = c q / dof, the Sherman-Morrison formula gives

    own class    q' = (1 - 1 / dof) c^2 q / (1 - h),   log det' = log det + log(1 - h) - d log(1 - 1 / dof)
    others (LDA) q' = (1 - 1 / dof) (q + c <e, v>^2 / (dof (1 - h))),   e the row less the other mean

and the own prior falls by the factor 1 / c.
"""

from libc.math cimport log, sqrt
from libc.string cimport memcpy, memset

from rpe._core.common.loops cimport (
    CHUNK_STEP, LANES, MOMENT_BLOCK, ROW_BLOCK, VOTE_HARD, VOTE_POSTERIOR, Loops, loops_for, round_up,
)
from rpe._core.common.workspace cimport take

# A Cholesky pivot is lost in rounding below these shares of, in turn, the coordinate's variance over
# all rows and its squared mean. Float32 also needs a share of the variance in the matrix itself.
cdef double SINGULAR = 1e-12, SINGULAR_OF_MEAN = 1e-26
cdef double FLOAT32_SINGULAR = 1e-8, FLOAT32_CONDITION = 1e-4


cdef Gaussians open_gaussians(Arena* arena, idx d, idx n_classes, bint pooled, bint fitting) noexcept nogil:
    """Scratch for either precision. Unless `fitting`, the caller points means, factors and offsets at a model."""
    cdef Gaussians g
    cdef idx packed = d * (d + 1) // 2, strip = LANES * sizeof(double)
    memset(&g, 0, sizeof(g))
    g.d, g.n_classes, g.pooled = d, n_classes, pooled
    g.whitened = take(arena, d * CHUNK_STEP, sizeof(double))
    g.whitened_means = take(arena, d * round_up(n_classes, ROW_BLOCK), strip) if pooled else NULL
    if fitting:
        g.means = take(arena, n_classes * d, strip)
        g.factors = take(arena, packed if pooled else n_classes * packed, strip)
        g.offsets = take(arena, n_classes, strip)
        g.scatters = take(arena, (2 if pooled else n_classes) * packed, strip)
        g.dof = take(arena, n_classes, strip)
        g.shifts = take(arena, n_classes, strip)
        g.between = take(arena, round_up(n_classes, ROW_BLOCK), strip)
        g.centred = take(arena, d * MOMENT_BLOCK, strip)
        g.terms = <ClassTerms*>take(arena, n_classes, sizeof(ClassTerms))
        g.covariance = <double*>take(arena, packed, sizeof(double))
        g.total = <double*>take(arena, packed, sizeof(double))
        g.pattern = <double*>take(arena, packed, sizeof(double))
        g.centre = <double*>take(arena, d, sizeof(double))
        g.least = <double*>take(arena, d, sizeof(double))
    return g


cdef inline idx cholesky(double* matrix, idx d, const double* least, double share, const double* pattern,
                         double* log_det) noexcept nogil:
    """Factorises a packed matrix in place, with reciprocals on the diagonal, and counts its dead directions.

    A direction is dead if its pivot is at most least[a] plus `share` of the diagonal or, given a factor as
    `pattern`, if it is dead there. Its reciprocal is 0, and least[a] stands for it in the determinant.
    """
    cdef idx a, b, c, dead = 0
    cdef double* row = matrix
    cdef double* above
    cdef double pivot, total, product = 1
    log_det[0] = 0
    for a in range(d):
        pivot, above = row[a], matrix
        for b in range(a):
            total = row[b]
            for c in range(b):
                total -= row[c] * above[c]
            row[b] = total * above[b]
            pivot -= row[b] * row[b]
            above += b + 1
        if (pivot > least[a] + share * row[a]) if pattern == NULL else (pivot > 0 and pattern[row - matrix + a] > 0):
            row[a] = 1 / sqrt(pivot)
        else:
            row[a], pivot = 0, least[a] if least[a] > 0 else 1
            dead += 1
        if 1e-100 < pivot < 1e100 and 1e-100 < product < 1e100:
            product *= pivot
        else:
            log_det[0] += log(pivot)
        row += a + 1
    log_det[0] += log(product)
    return dead


cdef inline void total_covariance(Gaussians* g, const real* means, const real* scatters, idx n, bint diagonal_only,
                                  double* centre, double* total) noexcept nogil:
    """The mean and packed covariance of all classes together, for the lane that the pointers start at."""
    cdef idx d = g.d, packed = d * (d + 1) // 2, a, b, k, at
    cdef double value
    for a in range(d):
        value = 0
        for k in range(g.n_classes):
            value += g.sizes[k] * <double>means[(k * d + a) * LANES]
        centre[a] = value / n
        for b in range(a if diagonal_only else 0, a + 1):
            at, value = a * (a + 1) // 2 + b, 0
            for k in range(g.n_classes):
                value += (g.sizes[k] * (means[(k * d + a) * LANES] - centre[a])
                          * (means[(k * d + b) * LANES] - centre[b]))
                if k == 0 or not g.pooled:
                    value += scatters[(k * packed + at) * LANES]
            total[at] = value / (n - 1)


cdef bint factorise_lane(Gaussians* g, real* factors, idx lane, idx n) noexcept nogil:
    """Turns one lane's scatters into factors and offsets. False if float32 is too coarse for it."""
    cdef idx d = g.d, K = g.n_classes, packed = d * (d + 1) // 2, a, k, dof, dead
    cdef const real* means = <const real*>g.means + lane
    cdef const real* scatters = <const real*>g.scatters + lane
    cdef double *matrix = g.covariance
    cdef double *total = g.total
    cdef double *pattern = g.pattern
    cdef double *centre = g.centre
    cdef double *least = g.least
    cdef double log_det = 0, stretch, inverse, share = FLOAT32_CONDITION if real is float else 0
    cdef bint have_total = False
    total_covariance(g, means, scatters, n, True, centre, total)
    for a in range(d):
        if real is float:
            least[a] = FLOAT32_SINGULAR * (total[a * (a + 3) // 2] + centre[a] * centre[a]) + 1e-30
            least[a] += g.least_variance
        else:
            least[a] = SINGULAR * total[a * (a + 3) // 2] + SINGULAR_OF_MEAN * centre[a] * centre[a]
    for k in range(1 if g.pooled else K):
        dof, dead = n - K if g.pooled else g.sizes[k] - 1, 1
        if dof > d:
            inverse = 1.0 / dof
            for a in range(packed):
                matrix[a] = scatters[(k * packed + a) * LANES] * inverse
            dead = cholesky(matrix, d, least, share, NULL, &log_det)
            if dead and real is float:
                return False
        stretch = g.terms[k].stretch
        if dead:
            if not have_total:
                total_covariance(g, means, scatters, n, False, centre, total)
                memcpy(pattern, total, packed * sizeof(double))
                if cholesky(pattern, d, least, share, NULL, &log_det) and real is float:
                    return False
                have_total = True
            dof += 1
            for a in range(packed):
                matrix[a] = (scatters[(k * packed + a) * LANES] + total[a]) / dof
            dead = cholesky(matrix, d, least, share, pattern, &log_det)
            stretch = (d - dead) * log(dof / (dof - 1.0)) if dof > 1 else 0
        for a in range(packed):
            factors[(k * packed + a) * LANES + lane] = <real>matrix[a]
        (<real*>g.dof)[k * LANES + lane] = <real>dof
        if not g.pooled:
            (<real*>g.offsets)[k * LANES + lane] = <real>(g.terms[k].prior + log_det)
            (<real*>g.shifts)[k * LANES + lane] = <real>(g.terms[k].prior_loss + stretch)
    if g.pooled:
        for k in range(K):
            (<real*>g.offsets)[k * LANES + lane] = <real>g.terms[k].prior
            (<real*>g.shifts)[k * LANES + lane] = <real>g.terms[k].prior_loss
    return True


cdef bint fit_gaussians(Gaussians* g, const real* z, idx step, const int64_t* starts, const real* mask,
                        const int64_t* sizes, const double* weights, int count) noexcept nogil:
    """Fits each lane to the sizes[k] rows of z[:, starts[k]:starts[k + 1]] that `mask` (NULL: all) keeps.

    Returns False if the pack is too ill-conditioned for float32.
    """
    cdef const Loops* loops = loops_for(real is double)
    cdef idx d = g.d, K = g.n_classes, packed = d * (d + 1) // 2 * LANES, n = 0, k, i, lane
    cdef real* scatters = <real*>g.scatters
    g.sizes = sizes
    for k in range(K):
        loops.moments(z + starts[k] * LANES, step, d, starts[k + 1] - starts[k],
                      NULL if mask == NULL else <real*>mask + starts[k] * LANES, sizes[k], count,
                      <real*>g.means + k * d * LANES, scatters + (min(k, 1) if g.pooled else k) * packed, g.centred)
        if g.pooled and k > 0:
            for i in range(packed):
                scatters[i] += scatters[packed + i]
        n += sizes[k]
        g.terms[k].prior = -2 * log(weights[k] * sizes[k] + 1e-300)
        g.terms[k].prior_loss = 2 * log(sizes[k] / (sizes[k] - 1.0)) if sizes[k] > 1 else 0
        g.terms[k].stretch = d * log((sizes[k] - 1.0) / (sizes[k] - 2.0)) if sizes[k] > 2 else 0
    for lane in range(count):
        if not factorise_lane(g, <real*>g.factors, lane, n):
            return False
    if g.pooled:
        whiten_means(g, <real*>g.between, count)
    return True


cdef void whiten_means(Gaussians* g, real* spare, int count) noexcept nogil:
    """LDA whitens each row once, about the first mean, and compares it with the means whitened here."""
    cdef idx step = round_up(g.n_classes, ROW_BLOCK) * LANES, k, a
    cdef real* out = <real*>g.whitened_means
    for k in range(g.n_classes):
        for a in range(g.d):
            memcpy(out + a * step + k * LANES, <real*>g.means + (k * g.d + a) * LANES, LANES * sizeof(real))
    loops_for(real is double).whiten(out, step, g.d, g.n_classes, count, g.means, g.factors, out, step, spare)


cdef void gaussian_votes(Gaussians* g, const real* z, idx step, idx n_rows, int count, idx leave_out, bint soft,
                         real* votes) noexcept nogil:
    """votes[class][CHUNK][lane] on up to CHUNK rows.

    Unless `leave_out` is -1, they are training rows of that class, and each is judged by a fit without it.
    """
    cdef const Loops* loops = loops_for(real is double)
    cdef idx d = g.d, K = g.n_classes, mean_step = round_up(K, ROW_BLOCK) * LANES, k
    cdef const real* whitened_means = <const real*>g.whitened_means
    cdef real* own
    if g.pooled:
        loops.whiten(z, step, d, n_rows, count, g.means, g.factors, g.whitened, CHUNK_STEP, votes)
        for k in range(1, K):
            loops.separation(g.whitened, CHUNK_STEP, d, n_rows, count, whitened_means + k * LANES, mean_step,
                             votes + k * CHUNK_STEP)
    else:
        for k in range(K):
            loops.whiten(z, step, d, n_rows, count, <real*>g.means + k * d * LANES,
                         <real*>g.factors + k * (d * (d + 1) // 2) * LANES, g.whitened, CHUNK_STEP,
                         votes + k * CHUNK_STEP)
    if leave_out >= 0:
        own = votes + leave_out * CHUNK_STEP
        if g.sizes[leave_out] == 1:  # the class leaves with its only row
            for k in range(n_rows * LANES):
                own[k] = <real>1e37
        else:
            if g.pooled:
                loops.separation(whitened_means, mean_step, d, K, count, whitened_means + leave_out * LANES,
                                 mean_step, g.between)
                for k in range(K):
                    if k != leave_out:
                        loops.downdate_other(votes + k * CHUNK_STEP, own, n_rows, count, g.sizes[leave_out], g.dof,
                                             <real*>g.between + k * LANES)
            loops.downdate_own(own, n_rows, count, g.sizes[leave_out],
                               <real*>g.dof + (0 if g.pooled else leave_out * LANES),
                               <real*>g.shifts + leave_out * LANES, g.pooled)
    loops.to_votes(votes, CHUNK_STEP, K, n_rows, count, g.offsets, VOTE_POSTERIOR if soft else VOTE_HARD)
