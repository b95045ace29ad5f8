/* For an Input whose shards hold the lists, and count on request. */
#ifndef PG_MINE_SHARD_COUNTS_H
#define PG_MINE_SHARD_COUNTS_H

#include "pg/input/gathering.h"

#include "mining/counted/counted.h"

/* The number of baskets or sequences, wherever they lie. */
static inline uint64_t input_total(const Input *input)
{
    return input->gathering ? input->gathering->total : input->dataset.count;
}

/* Gives the shards this view's items, and returns what the counted miners need. */
const CountedSource *count_on_shards(Input *input, const ItemView *view);

#endif
