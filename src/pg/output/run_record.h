/* What a call did, for mine_last_run() and EXPLAIN ANALYZE. */
#pragma once

#include "pg/common/compat.h"

#include "mining/common/plan.h"

#define SHARD_NOTE_BYTES 512

typedef struct RunRecord {
    const char *function; /* NULL before the first call */
    bool used_gpu;
    char algorithm[2 * sizeof((Job *)NULL)->algorithm];
    char shards[SHARD_NOTE_BYTES]; /* the way that was taken, or why none was; else empty */
    uint8_t plan[CHOICE_COUNT];
    int threads;
    int64 rows_read;
    int64 total;
    int64 needed_count; /* 0 if there is no one threshold */
    int64 results;
    double read_ms;
    double mine_ms;
    double emit_ms;
    double total_ms;
    int64 peak_bytes;
    int64 gpu_launches;
} RunRecord;

extern RunRecord last_run;

typedef struct Explanation {
    const char *source; /* these two are NULL for a matrix that is an array */
    const char *roles;
    const char *index; /* NULL if the source has no mine index */
    RunRecord run;
} Explanation;

void explain_run(const Explanation *explanation, ExplainState *out);
