/* One SQL call of a miner: its job, its result, and its clean-up however it ends. */
#ifndef PG_MINE_CALL_H
#define PG_MINE_CALL_H

#include "pg/compat.h"

#include "base/outbox.h"

/* What mine_last_run() shows. */
typedef struct RunRecord {
    const char *function; /* NULL before the first call */
    bool used_gpu;
    char algorithm[sizeof((Job *)NULL)->algorithm];
    int threads;
    int64 rows_read;
    int64 total;
    int64 results;
    double read_ms;
    double mine_ms;
    double emit_ms;
    double total_ms;
    int64 peak_bytes;
    int64 gpu_launches;
} RunRecord;

extern RunRecord last_run;

typedef struct Call {
    FunctionCallInfo fcinfo;
    Job job;
    Worker *owner;
    MemoryContext context; /* lasts as long as the call */
    MemoryContext scratch; /* for one value at a time; whoever uses it resets it */

    Outbox outbox;
    Tuplestorestate *rows;
    int column_count;

    RunRecord record;
    int64 skipped_rows;
    double expected_rows;
    bool is_mining;
    double start;
    double next_notice;
} Call;

typedef void (*CallBody)(Call *call, void *argument);

/*
 * Runs a set-returning miner. `columns` has a letter for each result column: t text, a text[],
 * i int, n int[], l bigint, f float8, or * numeric.
 */
Datum run_miner(FunctionCallInfo fcinfo, const char *function, const char *columns, CallBody body,
                void *argument);

/* Runs a job that returns no rows and leaves no record. Returns its GPU launches. */
int64 run_job(const JobOptions *options, CallBody body, void *argument);

/* Starts CUDA in the background, unless the CPU is forced. */
void call_warm_gpu(Call *call);

/* Ends the reading. `total` is the number of baskets, sequences or matrix rows. */
void call_begin_mining(Call *call, size_t total);

#endif
