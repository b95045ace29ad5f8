/* What all backends share: the ledger, and a posting for each running call. */
#pragma once

#include "pg/common/compat.h"

#include "datatype/timestamp.h"

#include "runtime/ledger.h"

typedef enum Phase {
    READING,
    MINING,
    WRITING, /* tuples, for a caller other than the result scan */
    WAITING, /* a shard, for its coordinator's next round */
} Phase;

extern const char *const phase_names[];

typedef struct Progress {
    Phase phase;
    bool is_on_gpu;
    int64 rows_read;
    double fraction_done;
    int64 results;
} Progress;

typedef struct Posting {
    _Alignas(CACHE_LINE) int calls; /* 0 if it is free */
    int pid;
    Oid role;
    char function[32];
    TimestampTz started_at;
    Holdings holdings;

    /* Its backend writes this without a lock, so a reader's fields may be of two moments. */
    volatile Progress progress;
} Posting;

/* Attaches to the board, and creates it for the server's first call. */
Ledger *board_ledger(void);

/* A backend has only a few postings, and calls that nest more deeply share the last. */
Posting *posting_begin(const char *function);
Posting *posting_share(Posting *posting);
void posting_end(Posting *posting);

/* Also reports the wait event. */
void posting_update(Posting *posting, Progress progress);

/* Copies all postings as of one moment. */
Posting *board_read(int *count);
