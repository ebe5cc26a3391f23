/* The same as avx512.c, with VNNI's one instruction for `v_add_pairs`. */
#include "system.h"

#ifdef RPE_X86
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw,avx512vnni"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw,avx512vnni,prefer-vector-width=512")
#elif defined(_MSC_VER)
#pragma fp_contract(off) /* as -ffp-contract=off: every instruction set must draw the same normal numbers */
#endif

#define VECTOR_BYTES 64
#define HAS_VNNI
#define TABLE_NAME rpe_avx512_vnni
#include "body.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
