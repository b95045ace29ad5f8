/* Itemsets, sides of rules or patterns that a user has given, rather than a search has found. */
#pragma once

#include "containers/sort.h"
#include "dataset/dataset.h"

/* Their ids are their own, and may repeat. Those of patterns carry NEW_STEP. */
typedef struct GivenLists {
    size_t count;
    const uint32_t *starts;
    const uint32_t *ids;
    const uint32_t
        *item_of_id; /* NO_ID for NULL_ID alone; an item may be in none of the source's lists */
} GivenLists;

/* So many neighbouring lists, end to end. */
static inline IdSpan given_ids(const GivenLists *given, size_t first, size_t lists)
{
    return (IdSpan){given->ids + given->starts[first],
                    given->starts[first + lists] - given->starts[first]};
}

/* The set of the items that some ids stand for. It lies in `room`. */
static inline IdSpan given_set(Worker *worker, IdList ids, const uint32_t *item_of_id,
                               IdVector *room)
{
    uint32_t *items = VECTOR_RESERVE(worker, room, ids.length);

    for (uint32_t i = 0; i < ids.length; i++)
        items[i] = item_of_id[list_id(ids, i)];
    job_tick(worker, 20 + ids.length);
    return (IdSpan){items, sort_distinct_ids(worker, items, ids.length)};
}
