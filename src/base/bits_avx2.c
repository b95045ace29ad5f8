/* Bitmap kernels for AVX2, which counts bits by nibble lookup (Muła, Kurz and Lemire). */
#ifdef __x86_64__
#include <immintrin.h>
#include <stdint.h>

#define TARGET __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define LANES 4
#define HAS_PEXT
#define NEEDS_SHIFTING_COMPRESS

typedef uint64_t Lanes __attribute__((vector_size(32)));

#define lanes_load(words) ((Lanes)_mm256_loadu_si256((const __m256i *)(words)))

static inline TARGET Lanes lanes_popcount(Lanes bits)
{
    const __m256i ones_in_nibble =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const uint64_t low_nibbles = 0x0F0F0F0F0F0F0F0F;
    __m256i low = _mm256_shuffle_epi8(ones_in_nibble, (__m256i)(bits & low_nibbles));
    __m256i high = _mm256_shuffle_epi8(ones_in_nibble, (__m256i)(bits >> 4 & low_nibbles));

    return (Lanes)_mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
}

static inline TARGET uint64_t lanes_sum(Lanes counts)
{
    __m128i halves = _mm_add_epi64(_mm256_castsi256_si128((__m256i)counts),
                                   _mm256_extracti128_si256((__m256i)counts, 1));

    return (uint64_t)_mm_cvtsi128_si64(_mm_add_epi64(halves, _mm_unpackhi_epi64(halves, halves)));
}

#include "base/bits_template.h"

const BitKernels avx2_kernels = {
    SIMD_AVX2,  "avx2", count_shared, count_sections, mask_words, intersect, compress_with_pext,
    mostly_set, 7,
};

const BitKernels avx2_slow_pext_kernels = {
    SIMD_AVX2,  "avx2", count_shared, count_sections, mask_words, intersect, compress_by_shifting,
    mostly_set, 10,
};
#endif
