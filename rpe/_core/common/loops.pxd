from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

ctypedef Py_ssize_t idx

ctypedef fused real:
    float
    double

cdef extern from "loops.h" nogil:
    enum:
        LANES, ROW_BLOCK, MOMENT_BLOCK, SORT_BLOCK, TAPS, THRESHOLDS
        VOTE_HARD, VOTE_POSTERIOR, VOTE_PROPORTION

    # Documented in simd/loops.h.
    ctypedef struct Loops:
        void normals(uint64_t, const uint32_t*, const uint32_t*, uint32_t, idx, idx, void*) nogil
        void normalise(const double*, const double*, const double*, idx, void*) nogil
        void product(const void*, idx, idx, idx, idx, const void*, idx, idx, void*, idx, int) nogil
        void product_float32(const void*, idx, idx, idx, idx, const void*, idx, idx, void*, idx, int) nogil
        void lane_dot(const void*, const void*, idx, double*) nogil
        void lane_axpy(void*, double, const double*, const void*, idx) nogil
        double dot(const void*, const void*, idx) nogil
        void moments(const void*, idx, idx, idx, const void*, idx, int, void*, void*, void*) nogil
        void whiten(const void*, idx, idx, idx, int, const void*, const void*, void*, idx, void*) nogil
        void separation(const void*, idx, idx, idx, int, const void*, idx, void*) nogil
        void downdate_own(void*, idx, int, idx, const void*, const void*, int) nogil
        void downdate_other(void*, const void*, idx, int, idx, const void*, const void*) nogil
        void to_votes(void*, idx, idx, idx, int, const void*, int) nogil
        void distances(const void*, idx, const void*, idx, idx, idx, int, uint32_t, void*) nogil
        void smallest(const void*, idx, const uint32_t*, idx, void*) nogil
        void count_labels(const void*, const int32_t*, idx, uint32_t, const double*, idx, void*, idx, int*) nogil
        void count_within(const void*, const int64_t*, const double*, idx, const void*, const void*, void*, idx,
                          void*) nogil
        void exponentials(void*, idx) nogil
        void count_responses(const void*, idx, idx, const void*, const void*, void*) nogil
        void weigh_responses(const void*, idx, idx, const void*, const void*, const void*, void*) nogil
        void longest_runs(const void*, idx, idx, const void*, const void*, void*) nogil
        void extreme_responses(const void*, idx, idx, const void*, void*) nogil
        void tally_wins(const void*, idx, idx, const void*, void*) nogil
        void weigh_wins(const void*, idx, idx, const void*, const void*, void*) nogil
        void product_of_rows(const int64_t*, const void*, idx, idx, idx, idx, const void*, idx, idx, void*, idx,
                             int) nogil
        void product_of_pairs(const int64_t*, const void*, idx, idx, idx, idx, const void*, idx, idx, void*, idx,
                              int) nogil
        void round_to_pairs(float*, idx, float) nogil
        void dots(const void*, const float*, idx, idx, double*) nogil
        int all_finite(const double*, idx) nogil
        void tally_extent(const double*, idx, double, double*) nogil
        void rescale(const double*, idx, double, double, double*) nogil
        void gather(const double*, const int64_t*, const double*, const double*, idx, double*, idx) nogil
        void unit_roots(const double*, idx, double*) nogil
        void ramp(const double*, const double*, const double*, idx, int, double*) nogil
        void widen_ranges(const double*, idx, double*, double*) nogil
        void add_powers(const double*, const double*, const double*, idx, double*, double*, double*) nogil

cdef enum:
    CHUNK = 24  # rows voted on at a time; ROW_BLOCK and the product's tile divide it
    CHUNK_STEP = 384  # CHUNK * LANES

cdef const Loops* loops_for(bint use_float64) noexcept nogil


cdef inline idx round_up(idx n, idx multiple) noexcept nogil:
    return (n + multiple - 1) // multiple * multiple
