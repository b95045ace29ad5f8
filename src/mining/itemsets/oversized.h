/*
 * Refuses a search whose result is certain to be too large, before it lists anything.
 *
 * Every subset of a frequent itemset is frequent. So one frequent set of 40 items, as a threshold
 * of 1 and one long basket make, proves a trillion results. Such a set is sought greedily among the
 * longest baskets. If none is found, the search runs and may still reach the limit.
 */
#pragma once

#include "mining/itemsets/itemsets.h"

/* A frequent set without conflicts. The first `fixed` items are those that the filters ask for. */
typedef struct LongItemset {
    uint32_t *items;
    uint32_t length; /* 0 if none was found */
    uint32_t fixed;
} LongItemset;

/* Looks for one only if the query lists all of its subsets, and that could pass `capacity`. */
LongItemset find_long_itemset(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                              uint64_t capacity);

void refuse_too_many_itemsets(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                              uint64_t capacity);
