/* Counts any given itemset, frequent or not. */
#ifndef PG_MINE_SUPPORT_H
#define PG_MINE_SUPPORT_H

#include "mining/itemsets/itemsets.h"

typedef struct SupportIndex SupportIndex;

SupportIndex *support_index_build(Worker *owner, const ItemView *baskets);

/* `length` is at least 1. */
uint32_t support_count(Worker *worker, const SupportIndex *index, const uint32_t *items,
                       uint32_t length);

/*
 * Counts each list of `sets` that has any item, and passes it on as a finding. `item_of_id` leads
 * from the ids in those lists to the baskets' items, or to NO_ID.
 */
void support_count_all(Worker *owner, const ItemView *baskets, const Dataset *sets,
                       const uint32_t *item_of_id, Sink sink);

#endif
