/* Hints to the compiler and arithmetic, for every layer. CUDA includes this too. */
#pragma once

#include <assert.h>
#include <string.h>

#include "base/basics.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

#define CACHE_LINE 64

static inline size_t power_of_two_from(size_t value)
{
    return value <= 1 ? 1 : (size_t)1 << (64 - __builtin_clzll(value - 1));
}

/*
 * Maps a finite double to an integer of the same order. Its bits sort as its size does, so a
 * negative one has them flipped, and a positive one is moved above all of those.
 */
static inline uint64_t ordered_bits(double value)
{
    uint64_t bits;

    value += 0.0; /* -0 becomes 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}
