/*
 * A finding is one result of any miner, and a sink is whatever takes findings: the row writer, the
 * top k, or another engine that builds on them. With one shape for all, each of those exists once.
 */
#pragma once

#include "mining/common/new_step.h"
#include "runtime/job.h"

/*
 *   finding             ids                       other_ids
 *   itemset             its items
 *   rule                its antecedent            its consequent
 *   sequential pattern  its items, with NEW_STEP
 *   bicluster           its columns               its rows
 *
 * A sequential rule is a pattern whose last step is the consequent. Fields that do not apply are 0.
 */
typedef struct Finding {
    IdSpan ids;
    uint64_t count; /* only a sum over shards can pass 32 bits */
    uint64_t antecedent_count;
    uint64_t consequent_count;
    IdSpan other_ids;

    uint64_t score; /* by which a top k ranks it; higher is better */
    uint32_t group; /* of the source, in a function that mines each one */
    Bytes payload;  /* whatever else the function returns, in a type that its engine declares */
} Finding;

#define PAYLOAD(value) ((Bytes){(const char *)&(value), sizeof(value)})

typedef struct Sink {
    /* Called on any thread. The finding lasts only for the call. */
    void (*take)(Worker *worker, void *context, const Finding *finding);
    void *context;
    /* Past this many findings the sink would fail, so a search may fail early. 0 is no limit. */
    uint64_t capacity;
    /* If set, a top k hands its findings to these instead of `take`; see different.h. */
    struct KeptResults *kept;
} Sink;

static inline void sink_put(Worker *worker, Sink sink, const Finding *finding)
{
    sink.take(worker, sink.context, finding);
}
