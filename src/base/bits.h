/* Bitmap kernels, in one version per SIMD level. No kernel needs alignment or padding. */
#pragma once

#include "base/util.h"

#define WORD_BITS 64
#define HIGHEST_BIT (1ULL << (WORD_BITS - 1))

typedef enum SimdLevel {
    SIMD_AUTO,
    SIMD_PORTABLE,
    SIMD_AVX2,
    SIMD_AVX512,
} SimdLevel;

/* Of the functions NAME_portable, NAME_avx2 and NAME_avx512, the one for a level. */
#ifdef __x86_64__
#define AT_SIMD_LEVEL(level, name)                                                                 \
    ((level) == SIMD_AVX512 ? name##_avx512 : (level) == SIMD_AVX2 ? name##_avx2 : name##_portable)
#else
#define AT_SIMD_LEVEL(level, name) ((void)(level), name##_portable)
#endif

/* The bitmaps that one bitmap is met with, and the words to look at. */
typedef struct BitmapRange {
    const uint64_t *const *bitmaps;
    size_t count;
    size_t begin;
    size_t end;
} BitmapRange;

typedef struct BitKernels {
    SimdLevel level;
    const char *name;

    /* counts[i] = the bits that `a` shares with bitmap i. */
    void (*count_shared)(const uint64_t *a, BitmapRange others, uint32_t *counts);

    /*
     * counts[i] = the sections in which `a` and bitmap i share a bit. `section_ends` marks the
     * highest bit of each section.
     */
    void (*count_sections)(const uint64_t *a, BitmapRange others, const uint64_t *section_ends,
                           uint32_t *counts);

    /* out = a & b, where `out` may be an operand. `intersect` also counts the result's bits. */
    void (*mask)(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t words);
    uint64_t (*intersect)(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t words);

    /*
     * Packs the bits that `mask` selects from bitmap i into `out + i * out_stride`, which gets just
     * the words that they need.
     */
    void (*compress)(const uint64_t *mask, BitmapRange sources, uint64_t *out, size_t out_stride);

    /* Marks the places at which at most `misses` of the bitmaps have a 0, and counts them. */
    uint64_t (*mostly_set)(uint64_t *out, BitmapRange bitmaps, uint32_t misses);

    /* What compressing a word costs, in units of counting one. */
    unsigned compress_cost;
} BitKernels;

/* The best level that this processor has, up to `limit`. */
SimdLevel simd_level(SimdLevel limit);
const BitKernels *bit_kernels(SimdLevel limit);

static inline size_t words_for(size_t bits)
{
    return divide_up(bits, WORD_BITS);
}

/* Bitmaps long enough for vectors each start on a cache line. */
static inline size_t bitmap_stride(size_t words)
{
    return words < 8 ? words : round_up(words, 8);
}

static inline void set_bit(uint64_t *bitmap, size_t bit)
{
    bitmap[bit / WORD_BITS] |= 1ULL << bit % WORD_BITS;
}

static inline void clear_bit(uint64_t *bitmap, size_t bit)
{
    bitmap[bit / WORD_BITS] &= ~(1ULL << bit % WORD_BITS);
}

static inline bool test_bit(const uint64_t *bitmap, size_t bit)
{
    return bitmap[bit / WORD_BITS] >> bit % WORD_BITS & 1;
}

/*
 * Writes the positions of the set bits in ascending order, and returns how many there are. Here and
 * in all such loops, `rest & (rest - 1)` clears the lowest set bit.
 */
static inline size_t list_bits(const uint64_t *bitmap, size_t words, uint32_t *positions)
{
    size_t count = 0;

    for (size_t word = 0; word < words; word++)
        for (uint64_t rest = bitmap[word]; rest; rest &= rest - 1)
            positions[count++] = (uint32_t)(word * WORD_BITS) + (uint32_t)__builtin_ctzll(rest);
    return count;
}
