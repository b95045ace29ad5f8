/* Matches a sequential pattern against item bitmaps. The CPU and CUDA kernels share this. */
#ifndef PG_MINE_BITMAP_MATCH_H
#define PG_MINE_BITMAP_MATCH_H

#include "mining/sequences/kernels.h"

ANY_DEVICE uint64_t item_word(const ExtensionLaunch *launch, uint32_t id, size_t word)
{
    return AT(launch, bitmaps)[(id & ~NEW_STEP) * launch->stride + word];
}

/* The first bit at or after `from` at which `items` and `extra` all occur, before word `end`. */
ANY_DEVICE uint64_t first_match(const ExtensionLaunch *launch, const uint32_t *items,
                                uint32_t count, uint32_t extra, uint64_t from, size_t end)
{
    uint64_t allowed = ~0ULL << from % 64;

    for (size_t word = from / 64; word < end; word++, allowed = ~0ULL) {
        uint64_t bits = allowed & item_word(launch, extra, word);

        for (uint32_t i = 0; i < count && bits; i++)
            bits &= item_word(launch, items[i], word);
        if (bits)
            return word * 64 + lowest_bit(bits);
    }
    return NO_BIT;
}

/* A pattern's earliest match: its last step's items, and the bit of that step. */
typedef struct LongMatch {
    const uint32_t *last_step;
    uint32_t last_length;
    uint64_t bit;
    size_t end;
} LongMatch;

ANY_DEVICE LongMatch match_long(const ExtensionLaunch *launch, const ExtensionTask *task,
                                uint32_t sequence)
{
    const uint32_t *pattern = AT(launch, ids) + task->pattern;
    LongMatch match = {pattern, 0, 0, AT(launch, long_starts)[sequence + 1]};
    uint64_t from = (uint64_t)AT(launch, long_starts)[sequence] * 64;

    for (uint32_t begin = 0, end = 1; begin < task->length && match.bit != NO_BIT; begin = end++) {
        while (end < task->length && !(pattern[end] & NEW_STEP))
            end++;
        match.last_step = pattern + begin;
        match.last_length = end - begin;
        match.bit = first_match(launch, pattern + begin + 1, end - begin - 1, pattern[begin], from,
                                match.end);
        from = match.bit + 1;
    }
    return match;
}

ANY_DEVICE bool extends_long(const ExtensionLaunch *launch, const LongMatch *match,
                             uint32_t candidate)
{
    if (candidate & NEW_STEP)
        return first_match(launch, match->last_step, 0, candidate, match->bit + 1, match->end) !=
               NO_BIT;
    return first_match(launch, match->last_step, match->last_length, candidate, match->bit,
                       match->end) != NO_BIT;
}

/* The steps at which the pattern can end, within one word of sections. */
ANY_DEVICE uint64_t match_short(const ExtensionLaunch *launch, const ExtensionTask *task,
                                size_t word)
{
    const uint32_t *pattern = AT(launch, ids) + task->pattern;
    uint64_t bits = item_word(launch, pattern[0], word);

    for (uint32_t i = 1; i < task->length && bits; i++) {
        if (pattern[i] & NEW_STEP)
            bits = after_first(bits, AT(launch, section_ends)[word]);
        bits &= item_word(launch, pattern[i], word);
    }
    return bits;
}

#endif
