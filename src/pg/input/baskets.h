/* Reads a call's source as baskets: lists that are sets of items. */
#ifndef PG_MINE_BASKETS_H
#define PG_MINE_BASKETS_H

#include "pg/input/shard_counts.h"
#include "pg/input/thresholds.h"

extern const Parameter basket_col_parameter;

#define BASKET_PARAMETERS &source_parameter, &basket_col_parameter, &item_col_parameter

/* With value_col, an item stays in its basket once for each of its lines. */
void read_baskets(Call *call, ShardUse shards, Input *input);

/* The same from any source argument, and so that list_key_text gives each basket's id. */
void read_named_baskets(Call *call, const Parameter *source, Input *input);

/*
 * Reads, selects the items, and begins the mining. Returns false if there can be no result. Unless
 * a column is aside, shards may keep the baskets.
 */
bool read_frequent_baskets(Call *call, Thresholds *thresholds, Input *input, Items *items);

#endif
