from libc.stdint cimport int64_t

from rpe._core.common.loops cimport idx, real
from rpe._core.common.workspace cimport Arena

# The parts of a class's cost that depend on its size alone.
cdef struct ClassTerms:
    double prior  # -2 log prior
    double prior_loss  # what leaving one row out adds to that
    double stretch  # what it adds to the log determinant, through the divisor

# A pack of LDA or QDA classifiers. Each `void*` is in the pack's precision, with lanes last.
cdef struct Gaussians:
    idx d
    idx n_classes
    bint pooled  # LDA: one covariance for all classes
    void* means  # [class][d]
    void* factors  # [covariance][d (d + 1) / 2]
    void* offsets  # [class]: log det covariance - 2 log prior
    void* whitened_means  # [d][class], for LDA
    void* whitened  # [d][CHUNK]
    # Only while fitting:
    double least_variance  # float32 is too coarse for a class with less, in any direction
    const int64_t* sizes
    void* scatters
    void* dof  # [covariance]
    void* shifts  # [class]: the constant part of a leave-one-out cost
    void* between  # [class]
    void* centred
    ClassTerms* terms  # [class]
    # One lane's, in float64:
    double* covariance  # packed, and factorised in place
    double* total  # the packed covariance of all classes together
    double* pattern  # its factor, which shows the directions in which no row varies
    double* centre  # [d]: the mean of all classes together
    double* least  # [d]: the smallest pivot that is not lost in rounding

cdef Gaussians open_gaussians(Arena* arena, idx d, idx n_classes, bint pooled, bint fitting) noexcept nogil

cdef bint fit_gaussians(Gaussians* g, const real* z, idx step, const int64_t* starts, const real* mask,
                        const int64_t* sizes, const double* weights, int count) noexcept nogil

cdef void whiten_means(Gaussians* g, real* spare, int count) noexcept nogil

cdef void gaussian_votes(Gaussians* g, const real* z, idx step, idx n_rows, int count, idx leave_out, bint soft,
                         real* votes) noexcept nogil
