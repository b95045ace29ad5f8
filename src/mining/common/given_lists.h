/* Itemsets, sides of rules or patterns that a user has given, rather than a search has found. */
#ifndef PG_MINE_GIVEN_LISTS_H
#define PG_MINE_GIVEN_LISTS_H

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

#endif
