/* What each item is worth in each of its baskets, with repeated lines added up. */
#pragma once

#include "mining/common/line_values.h"
#include "mining/itemsets/support.h"

typedef struct ItemValues ItemValues;

ItemValues *item_values_build(Worker *owner, const ItemView *baskets, const SupportIndex *index,
                              LineValues lines);

/* The baskets must hold all of the items. */
int64_t value_of_set(Worker *worker, const ItemValues *values, IdSpan items, IdSpan baskets);
