/* Matches a sequential pattern against item bitmaps. All kinds of device share this. */
#pragma once

#include "mining/sequences/kernels.h"

ANY_DEVICE void set_event_bits(const SetBitsLaunch *launch, size_t sequence, uint32_t lane,
                               Stretch stretch, uint64_t bit_of_step_0)
{
    GLOBAL const Event *events = AT(launch, events);
    uint32_t at = AT(launch, first_events)[sequence];
    uint32_t end = AT(launch, first_events)[sequence + 1];

    for (uint32_t left = stretch.first > 0 ? end - at : 0; left > 0; left /= 2)
        if (events[at + left / 2].step < stretch.first)
            at += left - left / 2;
    for (at += lane; at < end && events[at].step < stretch.end; at += LANES_PER_SEQUENCE) {
        uint64_t bit = bit_of_step_0 + events[at].step;

        shared_set_bit(AT(launch, bitmaps.items) + events[at].item * launch->bitmaps.stride +
                           bit / 64,
                       bit % 64);
    }
}

ANY_DEVICE void set_sequence_bits(const SetBitsLaunch *launch, size_t index)
{
    size_t sequence = index / LANES_PER_SEQUENCE;
    uint32_t lane = index % LANES_PER_SEQUENCE;
    uint64_t first_bit = AT(launch, first_bits)[sequence];
    uint64_t short_bits = (uint64_t)launch->bitmaps.short_words * 64;
    Stretch stretch = {0, launch->bitmaps.has_reaches ? 0 : UINT32_MAX};

    if (first_bit == NO_BIT)
        return;
    if (!launch->bitmaps.has_reaches) {
        set_event_bits(launch, sequence, lane, stretch, first_bit);
        return;
    }

    GLOBAL uint16_t *short_reaches = AT(launch, bitmaps.short_reaches);
    GLOBAL Reach *long_reaches = AT(launch, bitmaps.long_reaches);
    GLOBAL const uint32_t *firsts = AT(launch, first_steps) + sequence;
    GLOBAL const Window *windows = AT(launch, windows) + firsts[0];
    for (; next_stretch(windows, firsts[1] - firsts[0], &stretch);
         first_bit += stretch.end - stretch.first) {
        set_event_bits(launch, sequence, lane, stretch, first_bit - stretch.first);
        for (uint32_t step = stretch.first + lane; step < stretch.end; step += LANES_PER_SEQUENCE) {
            Reach reach = reach_in_stretch(windows, step, stretch);
            uint64_t bit = first_bit + step - stretch.first;

            if (bit < short_bits)
                short_reaches[bit] =
                    (uint16_t)((bit % 64 + reach.first) | (bit % 64 + reach.end) << 8);
            else
                long_reaches[bit - short_bits] = reach;
        }
    }
}

ANY_DEVICE GLOBAL const uint64_t *item_bitmap(const ExtensionLaunch *launch, uint32_t id)
{
    return AT(launch, bitmaps.items) + (id & ~NEW_STEP) * launch->bitmaps.stride;
}

/* The steps that may follow these ends, within one word of sections. */
ANY_DEVICE uint64_t later_in_short(const ExtensionLaunch *launch, uint64_t ends, size_t word)
{
    uint64_t later = 0;

    if (!launch->bitmaps.has_reaches)
        return after_first(ends, AT(launch, bitmaps.section_ends)[word]);
    for (; ends; ends &= ends - 1) {
        uint32_t reach = AT(launch, bitmaps.short_reaches)[64 * word + lowest_bit(ends)];

        later |= bits_below(reach >> 8) & ~bits_below(reach & 0xFF);
    }
    return later;
}

/* The steps at which the pattern can end, within one word of sections. */
ANY_DEVICE uint64_t match_short(const ExtensionLaunch *launch, ExtensionTask task, size_t word)
{
    GLOBAL const uint32_t *pattern = AT(launch, ids) + task.pattern;
    uint64_t bits = item_bitmap(launch, pattern[0])[word];

    for (uint32_t i = 1; i < task.length && bits; i++) {
        uint64_t item = item_bitmap(launch, pattern[i])[word];

        bits = item & (item && pattern[i] & NEW_STEP ? later_in_short(launch, bits, word) : bits);
    }
    return bits;
}

/* One task's match in one long sequence. Its words are numbered from the first long one. */
typedef struct LongMatch {
    GLOBAL const ExtensionTask *task;
    uint32_t first;
    uint32_t end;
    GLOBAL uint64_t *ends;
    GLOBAL uint64_t *later;
} LongMatch;

ANY_DEVICE LongMatch long_match(const ExtensionLaunch *launch, size_t task, size_t sequence)
{
    GLOBAL const uint32_t *starts = AT(launch, bitmaps.long_starts) + sequence;
    GLOBAL uint64_t *ends = AT(launch, long_matches) + 2 * task * launch->bitmaps.long_words;
    LongMatch match = {AT(launch, tasks) + task, starts[0] - launch->bitmaps.short_words,
                       starts[1] - launch->bitmaps.short_words, ends,
                       ends + launch->bitmaps.long_words};

    return match;
}

/* The match's first word must have an end. Reaches only move forward, so no bit is set twice. */
ANY_DEVICE void write_long_later(const ExtensionLaunch *launch, const LongMatch *match)
{
    bool has_reaches = launch->bitmaps.has_reaches;
    size_t reached = 0;

    for (size_t word = match->first; word < match->end; word++)
        match->later[word] = has_reaches ? 0 : UINT64_MAX;
    if (!has_reaches)
        match->later[match->first] = bits_above_lowest(match->ends[match->first]);
    for (size_t word = match->first; has_reaches && word < match->end; word++) {
        for (uint64_t rest = match->ends[word]; rest; rest &= rest - 1) {
            size_t bit = 64 * word + lowest_bit(rest);
            Reach reach = AT(launch, bitmaps.long_reaches)[bit];

            set_bit_range(match->later, MAX(bit + reach.first, reached), bit + reach.end);
            reached = MAX(reached, bit + reach.end);
        }
    }
}

ANY_DEVICE void match_long_sequence(const ExtensionLaunch *launch, size_t index)
{
    uint32_t count = launch->bitmaps.long_count;
    LongMatch match = long_match(launch, index / count, index % count);
    GLOBAL const uint32_t *pattern = AT(launch, ids) + match.task->pattern;

    for (uint32_t i = 0; i < match.task->length && match.first < match.end; i++) {
        GLOBAL const uint64_t *item = item_bitmap(launch, pattern[i]) + launch->bitmaps.short_words;
        GLOBAL const uint64_t *from = i == 0                  ? item
                                      : pattern[i] & NEW_STEP ? match.later
                                                              : match.ends;

        for (uint32_t word = match.first; word < match.end; word++) {
            match.ends[word] = from[word] & item[word];
            match.first += word == match.first && match.ends[word] == 0;
        }
        if (match.first < match.end && (i + 1 == match.task->length || pattern[i + 1] & NEW_STEP))
            write_long_later(launch, &match);
    }
    AT(launch, first_live_words)[index] = match.first;
}

ANY_DEVICE void extend_long_match(const ExtensionLaunch *launch, size_t index)
{
    size_t matched = index / LANES_PER_LONG_MATCH;
    uint32_t count = launch->bitmaps.long_count;
    LongMatch match = long_match(launch, matched / count, matched % count);

    match.first = AT(launch, first_live_words)[matched];
    for (uint32_t i = index % LANES_PER_LONG_MATCH;
         match.first < match.end && i < match.task->candidate_count; i += LANES_PER_LONG_MATCH) {
        uint32_t id = AT(launch, ids)[match.task->candidates + i];
        GLOBAL const uint64_t *item = item_bitmap(launch, id) + launch->bitmaps.short_words;
        GLOBAL const uint64_t *from = id & NEW_STEP ? match.later : match.ends;
        uint32_t word = match.first;

        while (word < match.end && !(from[word] && from[word] & item[word]))
            word++;
        if (word < match.end)
            shared_add(&AT(launch, counts)[match.task->first_cell + i], 1);
    }
}

ANY_DEVICE void note_difference(const ExtensionLaunch *launch, size_t task, uint64_t first,
                                uint64_t second)
{
    if (first != second)
        shared_raise(&AT(launch, counts)[AT(launch, tasks)[task].first_cell],
                     first & ~second ? SECOND_LACKS_SOME : SECOND_HAS_MORE);
}

/* An element is one pair of tasks in a short word or a long sequence. */
ANY_DEVICE void compare_ends(const ExtensionLaunch *launch, size_t index)
{
    size_t short_words = launch->bitmaps.short_words;
    size_t units = short_words + launch->bitmaps.long_count;
    size_t task = index / units * 2;
    size_t unit = index % units;

    if (unit < short_words) {
        note_difference(launch, task, match_short(launch, AT(launch, tasks)[task], unit),
                        match_short(launch, AT(launch, tasks)[task + 1], unit));
        return;
    }

    LongMatch first = long_match(launch, task, unit - short_words);
    LongMatch second = long_match(launch, task + 1, unit - short_words);
    for (uint32_t word = first.first; word < first.end; word++)
        note_difference(launch, task, first.ends[word], second.ends[word]);
}
