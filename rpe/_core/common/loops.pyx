"""Chooses the instruction set of the vector loops, once, at import."""

import os

cdef extern from "loops.h" nogil:
    int rpe_best_isa()
    const Loops* rpe_loops(int isa)

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define RPE_OPENMP 1
    #else
    #define RPE_OPENMP 0
    #define omp_get_max_threads() INT_MAX
    #endif
    """
    bint RPE_OPENMP
    int omp_get_max_threads()

PACK = LANES
HAS_OPENMP = RPE_OPENMP
AVAILABLE = ("baseline", "avx2", "avx512", "avx512_vnni")[:rpe_best_isa() + 1]
ACTIVE = os.environ.get("RPE_SIMD") or AVAILABLE[len(AVAILABLE) - 1]
if ACTIVE not in AVAILABLE:
    raise ValueError(f"RPE_SIMD is {ACTIVE!r}, but this processor runs only {', '.join(AVAILABLE)}.")

cdef const Loops* tables = rpe_loops(AVAILABLE.index(ACTIVE))


cdef const Loops* loops_for(bint use_float64) noexcept nogil:
    return tables + (1 if use_float64 else 0)


def openmp_limit():
    """The calling thread's OpenMP limit, which threadpoolctl sets."""
    return omp_get_max_threads()
