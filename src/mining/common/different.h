/*
 * A top k of different results. Going down the ranking, a result is kept unless its baskets overlap
 * those of one that is already kept by more than a limit. The overlap is Jaccard's: the baskets of
 * both, over those of either. With a limit of 0.5:
 *
 *   rank  baskets
 *   1     1 2 3 4      kept
 *   2     1 2 3        3 of 4 are shared with the first, so it is dropped
 *   3         3 4 5    2 of 5, so it is kept
 *
 * Nobody can tell beforehand how far down that goes. So a miner runs in passes. Each finds a
 * shortlist: the best few results that overlap none of those kept so far. Its first is kept for
 * certain, and usually enough of the others are.
 *
 * Two things keep a pass from listing the countless variants of one finding. It leaves a subtree
 * whose results must all overlap a kept one. And of results with equal baskets only the best can be
 * kept, so it may skip any result that it knows to have a better twin.
 */
#pragma once

#include "mining/common/pattern.h"

/* How to list the baskets or sequences of a finding. Any numbering below `total` will do. */
typedef struct BasketLister {
    const void *input;
    /* Builds an index of the input, once. */
    const void *(*prepare)(Worker *owner, const void *input, size_t *total);
    /* Makes the threads' scratch. Each attempt needs its own, as its memory goes with it. */
    void *(*open)(Worker *owner, const void *index);
    /* Called on any thread. The list lasts until that thread's next call. */
    IdSpan (*list)(Worker *worker, void *opened, const Finding *finding);
} BasketLister;

/* One search. It takes the query and the sink from here, and all else from its context. */
typedef void (*MiningPass)(Worker *owner, const void *context, const PatternQuery *query,
                           Sink sink);

/* Runs as many passes as a query that limits the overlap needs, and else just one. */
void mine_different(Worker *owner, const PatternQuery *query, Sink sink, BasketLister lister,
                    MiningPass mine, const void *context);
