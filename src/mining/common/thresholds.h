/* Thresholds as they are asked for, and the count that they come to in some lists. */
#pragma once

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

/*
 * A top k prunes a search only once it holds k good results. Where those lie deep or may fail a
 * filter, a search at the query's own threshold would get lost among rare patterns first. So it
 * runs in rounds of falling thresholds, such as 400, 200 and 100, until no lower result can enter.
 * The work grows so fast as the threshold falls that the earlier rounds cost little.
 */
typedef struct Descent {
    uint64_t first;
    uint64_t lowest;
    unsigned pace; /* each round lowers the threshold by this part of it: 2 halves it */
} Descent;

typedef struct Round {
    uint64_t threshold;
    uint64_t previous; /* UINT64_MAX in the first round */
    bool is_last;      /* its threshold is the lowest */
    uint64_t *next; /* the threshold that the pace leads to; a round that knows better may set it */
} Round;

/* Offers the results that reach the threshold. Returns whether lower ones may be needed too. */
typedef bool (*RoundFunction)(Worker *owner, void *context, Round round);

void search_in_rounds(Worker *owner, Descent descent, RoundFunction search, void *context);
