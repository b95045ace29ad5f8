/* What the counted miners share among themselves. */
#pragma once

#include "mining/common/thresholds.h"
#include "mining/counted/counted.h"

/* A search in rounds, each of which starts afresh with a top k of its own. */
typedef struct CountedRounds {
    const CountedSource *counted;
    uint64_t k;
    void (*search)(Worker *owner, const void *context, uint64_t least, TopK *top);
    const void *context;
    Sink sink;
} CountedRounds;

/*
 * A batch is counted before its results can raise a top k's floor. So every top k that goes by
 * count needs rounds here, unless the counts of single items have settled its threshold.
 */
void counted_search(Worker *owner, CountedRounds rounds, bool goes_by_count);

/* `output` may be NULL, to get a histogram instead. */
Histogram search_itemsets(Worker *owner, const Shards *shards, const PatternQuery *query,
                          uint64_t least, TopK *output);

/* Gives the index-th set or pattern, in `room` if need be. An empty one is in all lists. */
typedef IdSpan (*ListSource)(Worker *owner, const void *context, size_t index, IdVector *room);

/* Returns the count of each. */
uint64_t *count_lists(Worker *owner, const Shards *shards, size_t count, ListSource source,
                      const void *context);
