/*
 * Counts the lists that hold each item id. Each thread has a tally of its own, in which an id
 * remembers the last step that it was seen in. That finds repeats without any sorting or clearing.
 */
#pragma once

#include "dataset/dataset.h"

typedef struct IdTally {
    uint32_t count;
    uint32_t last_step;
} IdTally;

/* A zeroed tally is empty. */
typedef struct Tally {
    _Alignas(CACHE_LINE) IdTally *ids;
    uint32_t step; /* rises with every list, and with every step within one */
} Tally;

/* Makes sure that the tally exists, and that `steps` more will not overflow its counter. */
void tally_prepare(Worker *worker, Tally *tally, size_t id_count, size_t steps);

/* Adds up and frees the workers' tallies. */
uint32_t *tallies_sum(Worker *owner, Tally *tallies, size_t id_count);

/* Notes an id in the current step of a list. Returns whether the step had it already. */
static inline bool tally_id(IdTally *id, uint32_t first_step, uint32_t step)
{
    uint32_t last_step = id->last_step;

    id->count += last_step < first_step;
    id->last_step = step;
    return last_step == step;
}

/* A Dataset's id_counts, from its lists. */
uint32_t *count_ids(Worker *owner, const Dataset *dataset);
