/* Counts any given itemset, frequent or not. */
#ifndef PG_MINE_SUPPORT_H
#define PG_MINE_SUPPORT_H

#include "itemsets/itemsets.h"

typedef struct SupportIndex SupportIndex;

SupportIndex *support_index_build(Worker *owner, const Baskets *baskets);

/* `length` is at least 1. */
uint32_t support_count(Worker *worker, const SupportIndex *index, const uint32_t *items,
                       uint32_t length);

#endif
