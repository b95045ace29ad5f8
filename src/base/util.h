/* Small helpers that all engines use. */
#ifndef PG_MINE_UTIL_H
#define PG_MINE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define RARELY(condition) __builtin_expect(!!(condition), 0)

#define KILOBYTE ((size_t)1 << 10)
#define MEGABYTE ((size_t)1 << 20)
#define CACHE_LINE 64

/* An id that stands for nothing: a NULL item, a dropped item or a missing entry. */
#define NO_ID UINT32_MAX

static inline size_t divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline size_t round_up(size_t value, size_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline size_t power_of_two_from(size_t value)
{
    return value <= 1 ? 1 : (size_t)1 << (64 - __builtin_clzll(value - 1));
}

/* Unlike memcpy, accepts a null pointer with a count of 0. Returns the end of the copy. */
static inline uint32_t *copy_ids(uint32_t *to, const uint32_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
    return to + count;
}

/* Orders two id lists as words are ordered in a dictionary. */
static inline int compare_ids(const uint32_t *a, size_t a_length, const uint32_t *b,
                              size_t b_length)
{
    for (size_t i = 0; i < MIN(a_length, b_length); i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return (a_length > b_length) - (a_length < b_length);
}

/* These two list the ways to pick positions out of `choices`, in dictionary order. */
static inline void first_combination(uint32_t *picks, uint32_t picked)
{
    for (uint32_t i = 0; i < picked; i++)
        picks[i] = i;
}

static inline bool next_combination(uint32_t *picks, uint32_t picked, uint32_t choices)
{
    uint32_t moving = picked;

    while (moving > 0 && picks[moving - 1] == choices - (picked - moving) - 1)
        moving--;
    if (moving == 0)
        return false;
    picks[moving - 1]++;
    for (; moving < picked; moving++)
        picks[moving] = picks[moving - 1] + 1;
    return true;
}

/* Every bit of the result depends on every bit of the value. */
static inline uint64_t hash_word(uint64_t value)
{
    value = (value ^ (value >> 32)) * 0x9E3779B97F4A7C15ULL;
    value = (value ^ (value >> 29)) * 0xD6E8FEB86659FD93ULL;
    return value ^ (value >> 32);
}

/* Up to 8 bytes as a word. Loads overlap, which spares a loop over the bytes. */
static inline uint64_t short_word(const unsigned char *bytes, size_t size)
{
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
    const unsigned char *bytes = (const unsigned char *)data;
    uint64_t hash = size * 0x9E3779B97F4A7C15ULL;
    uint64_t word;

    if (size < sizeof word)
        return hash_word(hash ^ short_word(bytes, size));
    for (size_t at = 0; at + sizeof word < size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash = (hash ^ word) * 0xD6E8FEB86659FD93ULL;
        hash ^= hash >> 31;
    }
    memcpy(&word, bytes + size - sizeof word, sizeof word);
    return hash_word(hash ^ word);
}

/* Maps a finite double to an integer of the same order. */
static inline uint64_t ordered_bits(double value)
{
    uint64_t bits;

    value += 0.0; /* -0 becomes 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

#endif
