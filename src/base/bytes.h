/* Hashes, compares and copies short strings of bytes, without the calls that would cost more. */
#pragma once

#include "base/util.h"

/* Bytes that lie elsewhere: a key or a value. */
typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

/* Every bit of the result depends on every bit of the value. */
static inline uint64_t hash_word(uint64_t value)
{
    value = (value ^ (value >> 32)) * 0x9E3779B97F4A7C15ULL;
    value = (value ^ (value >> 29)) * 0xD6E8FEB86659FD93ULL;
    return value ^ (value >> 32);
}

static inline uint64_t load_word(const void *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Up to 8 bytes as a word, which differs for all strings of one size. Loads overlap, not loop. */
static inline uint64_t short_word(const void *data, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)data;
    uint32_t first;
    uint32_t last;

    if (size < sizeof first)
        return size == 0
                   ? 0
                   : (uint64_t)bytes[0] << 16 | (uint64_t)bytes[size / 2] << 8 | bytes[size - 1];
    memcpy(&first, bytes, sizeof first);
    memcpy(&last, bytes + size - sizeof last, sizeof last);
    return (uint64_t)first << 32 | last;
}

static inline uint64_t hash_memory(const void *data, size_t size)
{
    const char *bytes = (const char *)data;
    uint64_t hash = size * 0x9E3779B97F4A7C15ULL;

    if (size <= sizeof hash)
        return hash_word(hash ^ short_word(bytes, size));
    for (size_t at = 0; at + sizeof hash < size; at += sizeof hash) {
        hash = (hash ^ load_word(bytes + at)) * 0xD6E8FEB86659FD93ULL;
        hash ^= hash >> 31;
    }
    return hash_word(hash ^ load_word(bytes + size - sizeof hash));
}

static inline bool same_bytes(const void *left, const void *right, size_t size)
{
    const char *a = (const char *)left;
    const char *b = (const char *)right;

    if (size <= sizeof(uint64_t))
        return short_word(a, size) == short_word(b, size);

    size_t last = size - sizeof(uint64_t);
    uint64_t differing = load_word(a + last) ^ load_word(b + last);
    for (size_t at = 0; at < last; at += sizeof(uint64_t))
        differing |= load_word(a + at) ^ load_word(b + at);
    return differing == 0;
}

static inline bool bytes_equal(Bytes a, Bytes b)
{
    return a.size == b.size && same_bytes(a.data, b.data, a.size);
}

/* The usual sizes of a key or a name are inline. Returns the copy's end. */
static inline char *copy_bytes(char *to, const char *from, size_t size)
{
    if (size >= 16 && size <= 32) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8 && size < 16) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size > 0) {
        memcpy(to, from, size);
    }
    return to + size;
}
