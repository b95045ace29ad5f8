/* The kernels that count sequential patterns, on bitmaps that are laid out as in sections.h. */
#ifndef PG_MINE_SEQUENCE_KERNELS_H
#define PG_MINE_SEQUENCE_KERNELS_H

#include "device/launch.h"
#include "mining/common/new_step.h"

/* An item in one step of a sequence. */
typedef struct Event {
    uint32_t item;
    uint32_t step;
} Event;

/* As a sequence's first bit, leaves it out. As a match's bit, says that there is none. */
#define NO_BIT UINT64_MAX

/*
 * Builds item bitmaps. Sequence s has the events from first_events[s] on, and its step 0 lies at
 * bit first_bits[s].
 */
typedef struct SetBitsLaunch {
    char *pool;
    IN_POOL(const Event) events;
    IN_POOL(const uint32_t) first_events;
    IN_POOL(const uint64_t) first_bits;
    uint32_t sequence_count;
    IN_POOL(uint64_t) bitmaps;
    size_t stride;
} SetBitsLaunch;

/* SPAM's S-step: in each section, the bits above the lowest set one. */
ANY_DEVICE uint64_t after_first(uint64_t bits, uint64_t section_ends)
{
    uint64_t fenced = bits | section_ends;

    return ~((fenced - (section_ends << 1 | 1)) ^ fenced);
}

/* The highest bit of each section that has any bit set. */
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

/*
 * Adds to each candidate's cell the sequences that match the extended pattern. The first
 * `short_words` hold sections; long sequence i has the words from long_starts[i] on.
 */
typedef struct ExtensionLaunch {
    char *pool;
    IN_POOL(const uint64_t) bitmaps;
    size_t stride;
    IN_POOL(const uint64_t) section_ends;
    uint32_t short_words;
    IN_POOL(const uint32_t) long_starts;
    uint32_t long_count;
    IN_POOL(const ExtensionTask) tasks;
    uint32_t task_count;
    IN_POOL(const uint32_t) ids;
    bool transaction_wise;
    IN_POOL(uint32_t) counts;
} ExtensionLaunch;

extern const struct Kernel set_bits_kernel, extensions_kernel;

#endif
