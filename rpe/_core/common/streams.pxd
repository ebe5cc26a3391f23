# Keyed scalar random streams: SplitMix64 from a hash of (seed, purpose, two indices).
# Bulk normal numbers come from simd/threefry.h instead.

from libc.math cimport M_PI, cos, log, sqrt
from libc.stdint cimport int64_t, uint64_t

ctypedef uint64_t Stream

cdef enum Purpose:
    FOR_BAG, FOR_SPLIT, FOR_AXES, FOR_CHI, FOR_TREE


cdef inline uint64_t next_bits(Stream* stream) noexcept nogil:
    stream[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t x = stream[0]
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline Stream keyed(uint64_t seed, Purpose purpose, uint64_t first, uint64_t second) noexcept nogil:
    cdef Stream stream = seed
    stream = next_bits(&stream) ^ <uint64_t>purpose
    stream = next_bits(&stream) ^ first
    stream = next_bits(&stream) ^ second
    return next_bits(&stream)


cdef inline double uniform(Stream* stream) noexcept nogil:
    """In the open interval (0, 1)."""
    return (<double><int64_t>(next_bits(stream) >> 12) + 0.5) / 4503599627370496.0


cdef inline int64_t below(Stream* stream, int64_t n) noexcept nogil:
    return <int64_t>(uniform(stream) * n)


cdef inline int64_t draw_next(Stream* stream, int64_t* pool, int64_t drawn, int64_t size) noexcept nogil:
    """One step of a Fisher-Yates shuffle: moves a random one of pool[drawn:size] to pool[drawn]."""
    cdef int64_t other = drawn + below(stream, size - drawn)
    pool[drawn], pool[other] = pool[other], pool[drawn]
    return pool[drawn]


cdef inline double chi(Stream* stream, double dof) noexcept nogil:
    """The root of a chi-squared number with dof >= 2, by Marsaglia and Tsang's gamma method."""
    cdef double shape = dof / 2 - 1.0 / 3, x, v
    while True:
        x = sqrt(-2 * log(uniform(stream)))
        x *= cos(2 * M_PI * uniform(stream))
        v = 1 + x / sqrt(9 * shape)
        v = v * v * v
        if v > 0 and log(uniform(stream)) < x * x / 2 + shape * (1 - v + log(v)):
            return sqrt(2 * shape * v)
