/*
 * Numbers in as few bits as their spread needs. Each is stored as its distance from the lowest,
 * which is known as a frame of reference. The numbers 1000, 1003 and 1001 have the base 1000, and
 * take two bits each: 0, 3 and 1. Numbers that are all the same take no bits at all.
 *
 * Any one of them is read with a single load, so no code has to unpack what it skips.
 */
#pragma once

#include "base/words.h"

/* A load of 8 bytes reaches so many bits, wherever in its first byte they begin. */
#define MOST_SHIFTED_BITS 57

typedef struct Numbers {
    const char *bytes;
    uint64_t base;
    uint64_t mask;
    size_t bits;
} Numbers;

/* The last number is loaded as a whole word too, so the bytes end with some to spare. */
static inline size_t packed_size(size_t count, size_t bits)
{
    return bits == 0 ? 0 : round_up(divide_up(count * bits, 8), 8) + sizeof(uint64_t);
}

static inline Numbers numbers_in(const char *bytes, uint64_t base, size_t bits)
{
    static const char zeros[sizeof(uint64_t)];

    if (bits == 0)
        return (Numbers){zeros, base, 0, 0};
    return (Numbers){bytes, base, UINT64_MAX >> (64 - bits), bits};
}

ALWAYS_INLINE uint64_t number_at(Numbers numbers, size_t index)
{
    size_t bit = index * numbers.bits;

    return numbers.base + (le64toh(load_word(numbers.bytes + bit / 8)) >> bit % 8 & numbers.mask);
}

/* The base and the bits that these values need. The result has no bytes yet. */
static inline Numbers frame_of(const uint64_t *values, size_t count)
{
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;

    for (size_t i = 0; i < count; i++) {
        lowest = MIN(lowest, values[i]);
        highest = MAX(highest, values[i]);
    }

    size_t bits = highest > lowest ? 64 - (size_t)__builtin_clzll(highest - lowest) : 0;
    return numbers_in(NULL, lowest, bits > MOST_SHIFTED_BITS ? 64 : bits);
}

/* `to` has room for packed_size bytes. */
static inline void pack_numbers(Numbers frame, const uint64_t *values, size_t count, uint64_t *to)
{
    const uint64_t *end = to + packed_size(count, frame.bits) / sizeof *to;
    uint64_t word = 0;
    size_t used = 0;

    for (size_t i = 0; frame.bits > 0 && i < count; i++) {
        uint64_t distance = values[i] - frame.base;

        word |= distance << used;
        used += frame.bits;
        if (used >= 64) {
            /* The bits that did not fit begin the next word. */
            *to++ = htole64(word);
            used -= 64;
            word = used > 0 ? distance >> (frame.bits - used) : 0;
        }
    }
    for (; to < end; word = 0)
        *to++ = htole64(word);
}
