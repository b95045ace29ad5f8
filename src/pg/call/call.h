/*
 * One SQL call of a miner: its arguments, its job, its results, and its clean-up however it ends.
 * A function is a table, MinerFunction, from which DEFINE_MINER makes its entry point.
 */
#pragma once

#include "pg/call/arguments.h"
#include "pg/monitor/slots.h"
#include "pg/shards/gathering.h"

typedef struct Call Call;
typedef void (*CallBody)(Call *call, void *argument);

struct Call {
    Arguments arguments;
    struct Call *outer; /* the call whose source made this one, if any */
    Job job;
    Worker *owner;
    Slot *slot;
    MemoryContext context; /* lasts as long as the call */
    MemoryContext scratch; /* for one value at a time; whoever uses it resets it */

    Results *results; /* NULL in a job that returns no rows */

    Input input;                 /* the source that is mined */
    struct Hierarchy *hierarchy; /* NULL if none is given */
    Gathering *gathering;        /* set if shards have read it */
    const char *shard_refusal; /* why they have not, if some of its rows came from other servers */

    RunRecord record;
    Phase phase;
    const char *shortfall;      /* if set, why the threshold may leave no rows */
    const char *narrowing_hint; /* the arguments that would shrink the search, if there are any */
    double minsup;              /* these two tell what count a group needs */
    uint64_t min_count;
    double start;
    double next_notice;
};

typedef struct MinerFunction {
    const char *name;
    const Parameter *const *parameters;
    const ResultColumn *columns;
    /* Reads the source, calls call_begin_mining, and gives its findings to call_sink. */
    void (*mine)(Call *call);
} MinerFunction;

Datum run_miner(FunctionCallInfo fcinfo, const MinerFunction *function);

/* Defines the entry point pg_mine_NAME. */
#define DEFINE_MINER(name, columns, mine)                                                          \
    PG_FUNCTION_INFO_V1(pg_mine_##name);                                                           \
    Datum pg_mine_##name(PG_FUNCTION_ARGS)                                                         \
    {                                                                                              \
        return run_miner(fcinfo, &(MinerFunction){#name, name##_parameters, columns, mine});       \
    }

static inline Sink call_sink(const Call *call)
{
    return row_sink(&call->job);
}

/* From the settings, and on the server's ledger. It fails in a session that must not mine. */
JobOptions current_job_options(void);

/* Runs a job that returns no rows and leaves no record. Returns its GPU launches. */
int64 run_job(const char *function, const JobOptions *options, CallBody body, void *argument);

/*
 * A call whose job lasts over several statements. If a `body` fails, the job is destroyed and
 * `owner` becomes NULL. Until then, call_drop must destroy it. The call ends the slot then.
 */
void call_hold(Call *call, const JobOptions *options, Quota *lender, Slot *slot);
void call_resume(Call *call, CallBody body, void *argument);
void call_drop(Call *call);

/* All three of those. The body may end the job early, to free its memory. */
void call_run(Call *call, const JobOptions *options, CallBody body, void *argument);
void call_end_job(Call *call);

/* Memory that counts against the call's limit, and lasts as long as its rows do. */
void *call_keep(Call *call, size_t count, size_t size);
void *call_keep_copy(Call *call, const void *data, size_t count, size_t size);

/* Keeps a text as a cached text. It resets the scratch context, in which the text may lie. */
CachedText call_keep_text(Call *call, const char *text);

/* The ids of the input's lists. `wanted` says which, or is NULL for all. */
CachedText *call_keep_keys(Call *call, const atomic_bool *wanted);

/* Gives the rows, as their other texts, their texts as an array literal quotes them. */
void call_quote_texts(Call *call, size_t count);

void call_enter_phase(Call *call, Phase phase);

/* The shards, if they keep the lists and count on request. */
static inline Gathering *counting_shards(const Call *call)
{
    return call->gathering && call->gathering->is_counting ? call->gathering : NULL;
}

/* The number of baskets, sequences or matrix rows, wherever they lie. */
static inline uint64_t call_total(const Call *call)
{
    return counting_shards(call) ? call->gathering->total : call->input.dataset.count;
}

/* Ends the reading. */
void call_begin_mining(Call *call);
