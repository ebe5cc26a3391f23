"""Many small non-negative least squares fits, each to a few members under its own weights for the rows."""

from libc.stdint cimport int64_t, uint8_t

from rpe._core.common.algebra cimport factorise, solve_factorised
from rpe._core.common.loops cimport Loops, idx, loops_for

import numpy as np

cdef struct Problem:  # minimise x' gram x - 2 target' x, for x >= 0
    idx size
    double* gram
    double* target
    double* x
    uint8_t* free  # whether x[a] may be above zero
    double* factor
    double* trial


cdef bint solve_free(Problem* p) noexcept nogil:
    """trial = the unconstrained minimum over the free variables, with zeros for the others."""
    cdef idx a, b
    for a in range(p.size):
        for b in range(a + 1):
            p.factor[a * p.size + b] = p.gram[a * p.size + b] if p.free[a] and p.free[b] else a == b
        p.trial[a] = p.target[a] if p.free[a] else 0
    if not factorise(p.factor, p.size):
        return False
    solve_factorised(p.factor, p.size, p.trial)
    return True


cdef bint step_toward_trial(Problem* p) noexcept nogil:
    """Moves x as far as it stays non-negative. Returns whether it arrived; if not, one variable is no longer free."""
    cdef idx a, blocking = -1
    cdef double step = 1
    for a in range(p.size):
        if p.free[a] and p.trial[a] < 0 and p.x[a] <= step * (p.x[a] - p.trial[a]):
            step, blocking = p.x[a] / (p.x[a] - p.trial[a]), a
    for a in range(p.size):
        p.x[a] = max(p.x[a] + step * (p.trial[a] - p.x[a]), 0)
    if blocking >= 0:
        p.x[blocking], p.free[blocking] = 0, False
    return blocking < 0


cdef void minimise(Problem* p) noexcept nogil:
    """Lawson and Hanson's active set method."""
    cdef idx a, steepest
    cdef double descent, most
    for a in range(p.size):
        p.x[a], p.free[a] = 0, False
    for _ in range(3 * p.size):
        steepest, most = -1, 0
        for a in range(p.size):
            descent = p.target[a] - loops_for(True).dot(p.gram + a * p.size, p.x, p.size)
            if not p.free[a] and descent > most:
                steepest, most = a, descent
        if steepest < 0:
            return
        p.free[steepest] = True
        while solve_free(p) and not step_toward_trial(p):
            pass


def summed_weights(*, const double[:, ::1] scores, const double[::1] target, const int64_t[:, ::1] chosen,
                   const double[:, ::1] row_weights, double ridge):
    """Each member's weight, summed over the fits.

    Fit f weighs scores[chosen[f], (row, class)] to match target[(row, class)], under row_weights[f, row].
    """
    cdef const Loops* loops = loops_for(True)
    cdef idx size = chosen.shape[1], length = scores.shape[1], n_classes = length // row_weights.shape[1]
    cdef idx fit, a, b, i, k
    cdef double[::1] total = np.zeros(scores.shape[0]), weighted = np.empty(length)
    cdef double[:, ::1] matrices = np.zeros((2, size * size)), vectors = np.zeros((3, size))
    cdef uint8_t[::1] free = np.zeros(size, np.uint8)
    cdef const double* member
    cdef Problem problem = Problem(size=size, gram=&matrices[0, 0], factor=&matrices[1, 0], target=&vectors[0, 0],
                                   x=&vectors[1, 0], trial=&vectors[2, 0], free=&free[0])
    with nogil:
        for fit in range(chosen.shape[0]):
            for a in range(size):
                member = &scores[chosen[fit, a], 0]
                for i in range(row_weights.shape[1]):
                    for k in range(i * n_classes, (i + 1) * n_classes):
                        weighted[k] = member[k] * row_weights[fit, i]
                problem.target[a] = loops.dot(&weighted[0], &target[0], length)
                for b in range(a + 1):
                    problem.gram[a * size + b] = loops.dot(&weighted[0], &scores[chosen[fit, b], 0], length)
                    problem.gram[b * size + a] = problem.gram[a * size + b]
                problem.gram[a * size + a] += ridge
            minimise(&problem)
            for a in range(size):
                total[chosen[fit, a]] += problem.x[a]
    return total.base
