/* Arithmetic, hashing and id helpers that every layer uses. CUDA includes this too. */
#ifndef PG_MINE_UTIL_H
#define PG_MINE_UTIL_H

#include <assert.h>
#include <string.h>

#include "base/basics.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

#define CACHE_LINE 64

/* Some ids that lie elsewhere. Where they form a set, they are distinct and ascending. */
typedef struct IdSpan {
    const uint32_t *ids;
    uint32_t count;
} IdSpan;

/* The id's position, or NO_ID. */
static inline uint32_t id_set_find(IdSpan set, uint32_t id)
{
    const uint32_t *at = set.ids;
    uint32_t left = set.count;

    for (; left > 1; left -= left / 2)
        at += at[left / 2] <= id ? left / 2 : 0;
    return left == 1 && *at == id ? (uint32_t)(at - set.ids) : NO_ID;
}

static inline bool id_set_has(IdSpan set, uint32_t id)
{
    return id_set_find(set, id) != NO_ID;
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

/* Writes the set with one more item, which it must lack. */
static inline IdSpan id_set_with(IdSpan set, uint32_t item, uint32_t *room)
{
    uint32_t at = set.count;

    for (; at > 0 && set.ids[at - 1] > item; at--)
        room[at] = set.ids[at - 1];
    room[at] = item;
    if (room != set.ids)
        copy_ids(room, set.ids, at);
    return (IdSpan){room, set.count + 1};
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

/* memcmp for equality, without the call that would cost more than comparing a short key. */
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

/* memcpy, without the call for the usual sizes of a key or a name. Returns the copy's end. */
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

/* Maps a finite double to an integer of the same order. */
static inline uint64_t ordered_bits(double value)
{
    uint64_t bits;

    value += 0.0; /* -0 becomes 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

#endif
