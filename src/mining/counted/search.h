/* What the counted miners share among themselves. */
#ifndef PG_MINE_COUNTED_SEARCH_H
#define PG_MINE_COUNTED_SEARCH_H

#include "mining/counted/counted.h"

/* Offers the results that reach `least`. */
typedef void (*Round)(Worker *owner, const void *context, uint64_t least, TopK *top);

/*
 * A batch is counted before its results can raise a top k's floor. So if the top k goes by count,
 * it is sought in rounds of falling thresholds.
 */
void search_in_rounds(Worker *owner, const CountedSource *counted, uint64_t k, bool goes_by_count,
                      Round round, const void *context, Sink sink);

/* `output` may be NULL, to get a census instead. */
Census search_itemsets(Worker *owner, const Shards *shards, const PatternQuery *query,
                       uint64_t least, TopK *output);

/* Gives the index-th set or pattern, in `room` if need be. An empty one is in all lists. */
typedef IdSpan (*ListSource)(Worker *owner, const void *context, size_t index, IdVector *room);

/* Returns the count of each. */
uint64_t *count_lists(Worker *owner, const Shards *shards, size_t count, ListSource source,
                      const void *context);

#endif
