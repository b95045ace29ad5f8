/* Lists and sets of ids. */
#pragma once

#include "base/util.h"

/* Some ids that lie elsewhere. Where they form a set, they are distinct and ascending. */
typedef struct IdSpan {
    const uint32_t *ids;
    uint32_t count;
} IdSpan;

/* Two numbers as one word, which sorts by the first. */
static inline uint64_t id_pair(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | second;
}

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

/* The largest of some counts, or 0 if there are none. */
static inline uint32_t largest_of(const uint32_t *counts, size_t count)
{
    uint32_t largest = 0;

    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, counts[i]);
    return largest;
}

/* Writes 0, 1, 2 and so on. */
static inline void fill_with_indexes(uint32_t *ids, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        ids[i] = i;
}

/* The next way to pick positions out of `choices`, in dictionary order. The first is 0, 1, 2... */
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
