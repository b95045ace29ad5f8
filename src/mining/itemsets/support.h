/* Counts any given itemset, frequent or not. */
#pragma once

#include "mining/common/different.h"
#include "mining/itemsets/itemsets.h"

typedef struct SupportIndex SupportIndex;

SupportIndex *support_index_build(Worker *owner, const ItemView *baskets);

/* Gives the index and its view one more item, which no id stands for and `count` baskets hold. */
uint32_t support_index_add_label(Worker *owner, SupportIndex *index, ItemView *baskets,
                                 const uint64_t *labelled, uint32_t count);

/* There is at least one item. A result above `most` may fall short of the whole count. */
uint32_t support_count_up_to(Worker *worker, const SupportIndex *index, IdSpan items,
                             uint32_t most);

static inline uint32_t support_count(Worker *worker, const SupportIndex *index, IdSpan items)
{
    return support_count_up_to(worker, index, items, UINT32_MAX);
}

/* Also writes those baskets to `baskets`, which needs room for all of the rarest item's. */
uint32_t support_list(Worker *worker, const SupportIndex *index, IdSpan items, uint32_t *baskets);

/* Keeps the baskets whose bit is set, and returns how many those are. */
uint32_t keep_in_bitmap(uint32_t *baskets, uint32_t count, const uint64_t *bitmap);

/* The item's baskets, or NULL if it is too rare to have a bitmap. */
const uint64_t *support_bitmap(const SupportIndex *index, uint32_t item);

/*
 * Counts each list of `sets` that has any item, and passes it on as a finding. `item_of_id` leads
 * from the ids in those lists to the baskets' items, or to NO_ID.
 */
void support_count_all(Worker *owner, const ItemView *baskets, const Dataset *sets,
                       const uint32_t *item_of_id, Sink sink);

/* These list the baskets that hold a finding's ids, or those and its other ids too. */
BasketLister itemset_lister(const ItemView *baskets);
BasketLister rule_lister(const ItemView *baskets);
