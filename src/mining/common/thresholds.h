/* Thresholds as they are asked for, and the count that they come to in some lists. */
#ifndef PG_MINE_COMMON_THRESHOLDS_H
#define PG_MINE_COMMON_THRESHOLDS_H

#include "mining/common/pattern.h"

typedef struct Thresholds {
    double minsup; /* 0 if not given */
    PatternQuery query;
    uint64_t min_count;       /* as given; the query's is cut off at INT32_MAX */
    bool singles_are_results; /* no filter stands between a frequent item and the result */
} Thresholds;

/* The least count for which count::float8 / total >= minsup, rounding and all. */
uint64_t count_for_support(double minsup, size_t total);

/* The count that a result needs among `total` lists, whose items have these counts. */
uint32_t needed_count(Worker *worker, const Thresholds *thresholds, IdSpan counts, size_t total);

/* The same for sums over shards. */
uint64_t needed_sum(Worker *worker, const Thresholds *thresholds, const uint64_t *sums,
                    size_t count, uint64_t total);

#endif
