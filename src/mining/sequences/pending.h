/* A batch of the search on devices: patterns with the extensions to count, and then their hits. */
#pragma once

#include "containers/sort.h"
#include "mining/sequences/extension_counter.h"

/* As the frontier stores it. */
typedef struct Pending {
    uint32_t length;
    uint32_t count;
    uint32_t prefix_count;
    uint32_t candidate_count;
    uint32_t ids[]; /* the pattern, then the I-steps, then the S-steps */
} Pending;

/* A pending pattern and its frequent extensions. */
typedef struct Counted {
    const Pending *pending;
    uint32_t first_cell;
    const Hit *hits;
    uint32_t hit_count;
    bool is_pruned;
} Counted;

static inline uint32_t hit_id(const Counted *counted, uint32_t hit)
{
    return counted->pending
        ->ids[counted->pending->length + counted->hits[hit].cell - counted->first_cell];
}

/* A pattern that may have a detour, as detours.c defines it, of this count. */
typedef struct DetourCheck {
    Counted *pattern;
    uint32_t count;
} DetourCheck;

typedef struct DetourScratch {
    VECTOR(Keyed) siblings;
    VECTOR(DetourCheck) checks;
    VECTOR(ExtensionTask) tasks;
    IdVector ids;
    IdVector last_ids;
    HitVector verdicts;
} DetourScratch;

/*
 * Marks the patterns that have a detour through a sibling in the batch. It sends at most `room`
 * ids.
 */
void prune_detours(Worker *worker, const Spam *spam, const ExtensionCounter *counter,
                   DetourScratch *scratch, Counted *batch, size_t count, size_t room);
