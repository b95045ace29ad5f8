/* Bitmap kernels for AVX-512 with VPOPCNTDQ. */
#ifdef __x86_64__
#include <immintrin.h>
#include <stdint.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512vpopcntdq,bmi,bmi2,popcnt")))
#define LANES 8
#define HAS_PEXT

typedef uint64_t Lanes __attribute__((vector_size(64)));

#define lanes_load(words) ((Lanes)_mm512_loadu_si512(words))
#define lanes_popcount(bits) ((Lanes)_mm512_popcnt_epi64((__m512i)(bits)))
#define lanes_sum(counts) ((uint64_t)_mm512_reduce_add_epi64((__m512i)(counts)))

#include "base/bits_template.h"

const BitKernels avx512_kernels = {
    SIMD_AVX512,        "avx512",   count_shared, count_sections, mask_words, intersect,
    compress_with_pext, mostly_set, 18,
};
#endif
