/*
 * A finding is one result of any miner, and a sink is whatever takes findings: the row writer, the
 * top k, or another engine that builds on them. With one shape for all, each of those exists once.
 */
#ifndef PG_MINE_FINDING_H
#define PG_MINE_FINDING_H

#include "mining/common/new_step.h"
#include "runtime/job.h"

/*
 *   finding            ids           other_ids
 *   itemset            its items
 *   rule               antecedent    consequent
 *   sequential pattern its items, with NEW_STEP; a sequential rule's consequent is the last step
 *   bicluster          its columns   its rows
 */
typedef struct Finding {
    IdSpan ids;
    uint64_t count; /* only a sum over shards can pass 32 bits */

    /* These are 0 where they do not apply. */
    uint64_t antecedent_count;
    uint64_t consequent_count;
    IdSpan other_ids;
} Finding;

typedef struct Sink {
    /* Called on any thread. The finding lasts only for the call. */
    void (*take)(Worker *worker, void *context, const Finding *finding);
    void *context;
    /* Past this many findings the sink would fail, so a search may fail early. 0 is no limit. */
    uint64_t capacity;
} Sink;

static inline void sink_put(Worker *worker, Sink sink, const Finding *finding)
{
    sink.take(worker, sink.context, finding);
}

#endif
