/* The itemsets that are worth the most. The baskets may repeat an item, whose lines then add up. */
#pragma once

#include "dataset/view.h"
#include "mining/common/line_values.h"
#include "mining/common/pattern.h"

/* `min_value` is at least 1. It runs on the CPU. */
void utility_mine(Worker *owner, const ItemView *baskets, LineValues values,
                  const PatternQuery *query, int64_t min_value, Sink sink);
