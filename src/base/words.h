/* Values that fit a word, such as integers and timestamps. `length` is their type's, in bytes. */
#pragma once

#include <endian.h>

#include "base/bytes.h"

static inline uint64_t sign_extended(uint64_t value, int length)
{
    int spare = 64 - 8 * length;

    return (uint64_t)((int64_t)(value << spare) >> spare);
}

/* Maps a signed integer to an unsigned one of the same order and differences, and back. */
static inline uint64_t integer_key(uint64_t value)
{
    return value ^ (uint64_t)INT64_MIN;
}

/* A value's significant bytes, the lowest first, which lie in `room`. The index stores these. */
ALWAYS_INLINE Bytes word_bytes(uint64_t value, int length, uint64_t *room)
{
    uint64_t bits = value & UINT64_MAX >> (64 - 8 * length);

    *room = htole64(bits);
    return (Bytes){(const char *)room, sizeof bits - __builtin_clzll(bits | 1) / 8};
}

static inline uint64_t word_of_bytes(Bytes bytes, int length)
{
    uint64_t word = 0;

    memcpy(&word, bytes.data, MIN(bytes.size, sizeof word));
    return sign_extended(le64toh(word), length);
}
