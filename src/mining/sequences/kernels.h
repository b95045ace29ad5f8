/* The kernels that count sequential patterns, on bitmaps that are laid out as in sections.h. */
#pragma once

#include "device/elementwise.h"
#include "mining/common/new_step.h"

/* An item in one step of a sequence. */
typedef struct Event {
    uint32_t item;
    uint32_t step;
} Event;

/* The steps of its own sequence that a match may go on to from one step. */
typedef struct Window {
    uint32_t first_next;
    uint32_t last_next;
    uint32_t last_in_span;
} Window;

/* The same as distances from it: from `first` up to before `end`. */
typedef struct Reach {
    uint32_t first;
    uint32_t end;
} Reach;

/*
 * A span would need each match's start. Instead, bitmaps have a sequence once for each longest
 * stretch of steps that lies within the span, and no step reaches beyond its own stretch.
 */
typedef struct Stretch {
    uint32_t first;
    uint32_t end;
} Stretch;

/* Moves on to the next stretch of a sequence of `steps`. It begins with a zeroed one. */
ANY_DEVICE bool next_stretch(GLOBAL const Window *windows, uint32_t steps, Stretch *stretch)
{
    if (stretch->end == steps)
        return false;
    while (windows[stretch->first].last_in_span < stretch->end)
        stretch->first++;
    stretch->end = windows[stretch->first].last_in_span + 1;
    return true;
}

ANY_DEVICE Reach reach_in_stretch(GLOBAL const Window *windows, uint32_t step, Stretch stretch)
{
    uint32_t end = MIN(windows[step].last_next + 1, stretch.end);
    bool is_empty = windows[step].first_next >= end;
    Reach reach = {is_empty ? 0 : windows[step].first_next - step, is_empty ? 0 : end - step};

    return reach;
}

/* The bits of a word below `end`, which may lie beyond it. */
ANY_DEVICE uint64_t bits_below(size_t end)
{
    return end < 64 ? ((uint64_t)1 << end) - 1 : UINT64_MAX;
}

ANY_DEVICE void set_bit_range(GLOBAL uint64_t *bitmap, size_t first, size_t end)
{
    for (size_t word = first / 64; first < end; first = ++word * 64)
        bitmap[word] |= bits_below(end - word * 64) & ~bits_below(first % 64);
}

/*
 * What is resident on a device. The first `short_words` of a bitmap hold sections, and long
 * sequence i has the words from long_starts[i] on.
 */
typedef struct SequenceBitmaps {
    IN_POOL(uint64_t) items;
    size_t stride;

    IN_POOL(const uint64_t) section_ends;
    uint32_t short_words;
    IN_POOL(const uint32_t) long_starts;
    uint32_t long_count;
    uint32_t long_words;

    /* Under time limits, by bit. A short one has the places of its first step and end as bytes. */
    bool has_reaches;
    IN_POOL(uint16_t) short_reaches;
    IN_POOL(Reach) long_reaches;
} SequenceBitmaps;

/* As a sequence's first bit, leaves it out. */
#define NO_BIT UINT64_MAX

/* So many elements share one sequence, or one pattern's candidates in a long one. */
#define LANES_PER_SEQUENCE 8
#define LANES_PER_LONG_MATCH 32

/* Builds the bitmaps. The arrays are those of `Sequences`, and each sequence's first bit. */
typedef struct SetBitsLaunch {
    GLOBAL char *pool;
    size_t elements;
    SequenceBitmaps bitmaps;
    IN_POOL(const Event) events;
    IN_POOL(const uint32_t) first_events;
    IN_POOL(const Window) windows;
    IN_POOL(const uint32_t) first_steps;
    IN_POOL(const uint64_t) first_bits;
} SetBitsLaunch;

/*
 * SPAM's S-step: in each section, the bits above the lowest set one. Subtracting 1 from a section
 * changes its bits up to that one. Its highest bit is set first, so that no borrow leaves it.
 */
ANY_DEVICE uint64_t after_first(uint64_t bits, uint64_t section_ends)
{
    uint64_t fenced = bits | section_ends;

    return ~((fenced - (section_ends << 1 | 1)) ^ fenced);
}

/* The highest bit of each section that has any bit set. Adding 0111 carries any lower bit there. */
ANY_DEVICE uint64_t occupied_sections(uint64_t bits, uint64_t section_ends)
{
    return (((bits & ~section_ends) + ~section_ends) | bits) & section_ends;
}

/* One pattern, and some of the items that may extend it. All are indexes into `ids`. */
typedef struct ExtensionTask {
    uint32_t pattern;
    uint32_t length;
    uint32_t candidates;
    uint32_t candidate_count;
    uint32_t first_cell;
} ExtensionTask;

/* Adds to each candidate's cell the sequences that match the extended pattern. */
typedef struct ExtensionLaunch {
    GLOBAL char *pool;
    size_t elements;
    SequenceBitmaps bitmaps;
    IN_POOL(const ExtensionTask) tasks;
    uint32_t task_count;
    IN_POOL(const uint32_t) ids;
    bool transaction_wise;
    IN_POOL(uint32_t) counts;

    /*
     * For each task, its ends and the steps after them in the long sequences, and where those
     * begin.
     */
    IN_POOL(uint64_t) long_matches;
    IN_POOL(uint32_t) first_live_words;
} ExtensionLaunch;

/* To compare ends, tasks come in pairs. The first one's cell gets the worst of these. */
typedef enum EndsVerdict {
    SAME_ENDS,
    SECOND_HAS_MORE,
    SECOND_LACKS_SOME,
} EndsVerdict;

#define SEQUENCE_KERNELS(X)                                                                        \
    X(set_sequence_bits, SetBitsLaunch)                                                            \
    X(match_long_sequence, ExtensionLaunch)                                                        \
    X(extend_long_match, ExtensionLaunch)                                                          \
    X(compare_ends, ExtensionLaunch)

SEQUENCE_KERNELS(DECLARE_ELEMENTWISE)

#define CHUNK_WORDS 1024U
#define MOST_GROUPS_PER_TASK 65535

/*
 * Candidate-wise, one group of a GPU goes through all chunks. Transaction-wise, each has its own.
 */
ANY_DEVICE size_t groups_per_task(const ExtensionLaunch *launch)
{
    size_t chunks = divide_up(launch->bitmaps.short_words, CHUNK_WORDS);

    return launch->transaction_wise ? MIN(chunks, MOST_GROUPS_PER_TASK) : 1;
}

/* Counts in the short words. */
DECLARE_KERNEL(extensions)
