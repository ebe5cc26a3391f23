/* Vector operations by one set of names. They expand late, so they follow body.h's current precision.
 * v_count_if_lt keeps whole numbers in the bits of a vector. So does v_add_pairs, which is for float32 alone: to each
 * int32 of n it adds the two products of a's and b's int16 in that place. */
#define PASTE_(a, b, c) a##b##c
#define PASTE(a, b, c) PASTE_(a, b, c)
#define WIDTH ((int)(VECTOR_BYTES / sizeof(REAL)))

#if defined(_MSC_VER) && !defined(__clang__)
#define INLINE static __forceinline
#define UNROLL /* MSVC has no pragma for it, and decides for itself once inlining has made the counts constant */
#define AS_VECTOR
#define restrict __restrict
#else
#define AS_VECTOR _Pragma("GCC unroll 1") /* a short loop that was unrolled first would stay scalar */
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#endif

#ifdef RPE_X86

#if VECTOR_BYTES == 64
#define PREFIX _mm512_
#define WHOLE si512
#define VEC PICK(__m512, __m512d)
#define v_if_eq(a, b, x) OP(maskz_mov_)(PASTE(_mm512_cmp_, SUFFIX, _mask)(a, b, _CMP_EQ_OQ), x)
#define v_if_lt(a, b, x) OP(maskz_mov_)(PASTE(_mm512_cmp_, SUFFIX, _mask)(a, b, _CMP_LT_OQ), x)
#define v_any_eq(a, b) (PASTE(_mm512_cmp_, SUFFIX, _mask)(a, b, _CMP_EQ_OQ) != 0)
#define v_count_if_lt(a, b, n) \
    TO_REAL(INT_OP(mask_sub_)(TO_INT(n), PASTE(_mm512_cmp_, SUFFIX, _mask)(a, b, _CMP_LT_OQ), TO_INT(n), \
                              INT_OP(set1_)(-1)))
#define v_widen(p) _mm512_cvtps_pd(_mm256_loadu_ps(p))
#elif VECTOR_BYTES == 32
#define PREFIX _mm256_
#define WHOLE si256
#define VEC PICK(__m256, __m256d)
#define v_if_eq(a, b, x) v_and(OP(cmp_)(a, b, _CMP_EQ_OQ), x)
#define v_if_lt(a, b, x) v_and(OP(cmp_)(a, b, _CMP_LT_OQ), x)
#define v_any_eq(a, b) (OP(movemask_)(OP(cmp_)(a, b, _CMP_EQ_OQ)) != 0)
#define v_count_if_lt(a, b, n) TO_REAL(INT_OP(sub_)(TO_INT(n), TO_INT(OP(cmp_)(a, b, _CMP_LT_OQ))))
#define v_widen(p) _mm256_cvtps_pd(_mm_loadu_ps(p))
#else
#define PREFIX _mm_
#define WHOLE si128
#define VEC PICK(__m128, __m128d)
#define v_if_eq(a, b, x) v_and(OP(cmpeq_)(a, b), x)
#define v_if_lt(a, b, x) v_and(OP(cmplt_)(a, b), x)
#define v_any_eq(a, b) (OP(movemask_)(OP(cmpeq_)(a, b)) != 0)
#define v_count_if_lt(a, b, n) TO_REAL(INT_OP(sub_)(TO_INT(n), TO_INT(OP(cmplt_)(a, b))))
#define v_widen(p) _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)(p))))
#endif

#define SUFFIX PICK(ps, pd)
#define OP(name) PASTE(PREFIX, name, SUFFIX)
#define INT_OP(name) PASTE(PREFIX, name, PICK(epi32, epi64))
#define v_load(p) OP(loadu_)(p)
#define v_store(p, a) OP(storeu_)(p, a)
#define v_set(x) OP(set1_)((REAL)(x))
#define v_add(a, b) OP(add_)(a, b)
#define v_sub(a, b) OP(sub_)(a, b)
#define v_mul(a, b) OP(mul_)(a, b)
#define v_div(a, b) OP(div_)(a, b)
#define v_min(a, b) OP(min_)(a, b) /* b if a is NaN */
#define v_max(a, b) OP(max_)(a, b)
#define v_and(a, b) OP(and_)(a, b)
#define v_or(a, b) OP(or_)(a, b)
#define TO_INT(a) PASTE(PREFIX, PICK(castps_, castpd_), WHOLE)(a)
#define TO_REAL(a) PASTE(PASTE(PREFIX, cast, WHOLE), _, SUFFIX)(a)
#define v_shift_left(a, n) TO_REAL(INT_OP(slli_)(TO_INT(a), n))
#define v_shift_right(a, n) TO_REAL(INT_OP(srli_)(TO_INT(a), n))
#ifdef __GNUC__ /* without the empty statement, GCC keeps each sum twice, as integers and as reals, and spills them */
#define v_from_int32(n) __extension__({ VEC m = n; __asm__("" : "+v"(m)); PASTE(PREFIX, cvtepi32_, ps)(TO_INT(m)); })
#else
#define v_from_int32(n) PASTE(PREFIX, cvtepi32_, ps)(TO_INT(n))
#endif
#ifdef HAS_VNNI
#define v_add_pairs(a, b, n) TO_REAL(_mm512_dpwssd_epi32(TO_INT(n), TO_INT(a), TO_INT(b)))
#else
#define v_add_pairs(a, b, n) TO_REAL(INT_OP(add_)(TO_INT(n), PASTE(PREFIX, madd_, epi16)(TO_INT(a), TO_INT(b))))
#endif

#if VECTOR_BYTES == 16
#define v_fma(a, b, c) v_add(v_mul(a, b), c)
#define v_fnma(a, b, c) v_sub(c, v_mul(a, b))
#define v_min_key(a, b) v_min(a, b)
#else
#define v_fma(a, b, c) OP(fmadd_)(a, b, c)
#define v_fnma(a, b, c) OP(fnmadd_)(a, b, c)
/* Positive floats order as integers do, and the integer minimum runs on ports that the maximum leaves idle. */
#define v_min_key(a, b) PICK(TO_REAL(PASTE(PREFIX, min_, epi32)(TO_INT(a), TO_INT(b))), v_min(a, b))
#endif

#elif defined(__aarch64__) || defined(_M_ARM64)

#define VEC PICK(float32x4_t, float64x2_t)
#define OP(name) PASTE(name, _, PICK(f32, f64))
#define INT_OP(name) PASTE(name, _, PICK(u32, u64))
#define TO_INT(a) PICK(vreinterpretq_u32_f32, vreinterpretq_u64_f64)(a)
#define TO_REAL(a) PICK(vreinterpretq_f32_u32, vreinterpretq_f64_u64)(a)
#define v_load(p) OP(vld1q)(p)
#define v_store(p, a) OP(vst1q)(p, a)
#define v_set(x) OP(vdupq_n)((REAL)(x))
#define v_add(a, b) OP(vaddq)(a, b)
#define v_sub(a, b) OP(vsubq)(a, b)
#define v_mul(a, b) OP(vmulq)(a, b)
#define v_div(a, b) OP(vdivq)(a, b)
#define v_min(a, b) OP(vminnmq)(a, b)
#define v_max(a, b) OP(vmaxnmq)(a, b)
#define v_min_key(a, b) v_min(a, b)
#define v_fma(a, b, c) OP(vfmaq)(c, a, b)
#define v_fnma(a, b, c) OP(vfmsq)(c, a, b)
#define v_and(a, b) TO_REAL(INT_OP(vandq)(TO_INT(a), TO_INT(b)))
#define v_or(a, b) TO_REAL(INT_OP(vorrq)(TO_INT(a), TO_INT(b)))
#define v_if_eq(a, b, x) v_and(TO_REAL(OP(vceqq)(a, b)), x)
#define v_if_lt(a, b, x) v_and(TO_REAL(OP(vcltq)(a, b)), x)
#define v_any_eq(a, b) (OP(vmaxvq)(v_if_eq(a, b, v_set(1))) != 0)
#define v_shift_left(a, n) TO_REAL(INT_OP(vshlq_n)(TO_INT(a), n))
#define v_shift_right(a, n) TO_REAL(INT_OP(vshrq_n)(TO_INT(a), n))
#define v_count_if_lt(a, b, n) TO_REAL(INT_OP(vsubq)(TO_INT(n), OP(vcltq)(a, b)))
#define v_from_int32(n) vcvtq_f32_s32(vreinterpretq_s32_f32(n))
#define v_add_pairs(a, b, n) add_pairs(vreinterpretq_s16_f32(a), vreinterpretq_s16_f32(b), vreinterpretq_s32_f32(n))
INLINE float32x4_t add_pairs(int16x8_t a, int16x8_t b, int32x4_t n) {
    int32x4_t low = vmull_s16(vget_low_s16(a), vget_low_s16(b));
    return vreinterpretq_f32_s32(vaddq_s32(n, vpaddq_s32(low, vmull_high_s16(a, b))));
}
#define v_widen(p) vcvt_f64_f32(vld1_f32(p))

#else
#error "rpe runs on x86-64 and aarch64"
#endif
