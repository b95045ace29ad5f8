/* What all backends share: the ledger, and a slot for each running call. */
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

typedef struct Slot {
    _Alignas(CACHE_LINE) int calls; /* 0 if it is free */
    int pid;
    Oid role;
    char function[32];
    TimestampTz started_at;
    Holdings holdings;

    /* Its backend writes this without a lock, so a reader's fields may be of two moments. */
    volatile Progress progress;
} Slot;

/* Attaches to the table of slots, and creates it for the server's first call. */
Ledger *shared_ledger(void);

/* A backend has only a few slots, and calls that nest more deeply share the last. */
Slot *slot_begin(const char *function);
Slot *slot_share(Slot *slot);
void slot_end(Slot *slot);

/* Also reports the wait event. */
void slot_update(Slot *slot, Progress progress);

/* Copies all slots as of one moment. */
Slot *slots_read(int *count);
