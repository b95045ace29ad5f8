/*
 * The bounded queue that carries finished rows from all workers to the job's owner. A worker that
 * outruns the owner waits, so unwritten rows take little memory.
 */
#ifndef PG_MINE_OUTBOX_H
#define PG_MINE_OUTBOX_H

#include "base/job.h"

typedef struct Parcel {
    struct Parcel *next;
    size_t capacity;
    size_t used;
    size_t rows;
    char bytes[];
} Parcel;

typedef struct OutboxSlot {
    _Alignas(CACHE_LINE) Parcel *parcel;
} OutboxSlot;

typedef struct Outbox {
    Job *job;
    void (*deliver)(void *context, const Parcel *parcel); /* runs on the owner */
    void *context;
    OutboxSlot *filling; /* one per worker */
    Parcel *queue;
    Parcel *spare;
    atomic_int queued;
    uint64_t delivered;
} Outbox;

void outbox_init(Worker *owner, Outbox *outbox, void (*deliver)(void *, const Parcel *),
                 void *context);

/* Sends the worker's parcel, and gives it an empty one of at least `bytes`. */
Parcel *outbox_next_parcel(Worker *worker, Outbox *outbox, size_t bytes);

/* Returns room for a row of at most `bytes`, which outbox_commit then adds. */
static inline char *outbox_reserve(Worker *worker, Outbox *outbox, size_t bytes)
{
    Parcel *parcel = outbox->filling[worker->index].parcel;

    if (RARELY(!parcel || parcel->capacity - parcel->used < bytes))
        parcel = outbox_next_parcel(worker, outbox, bytes);
    return parcel->bytes + parcel->used;
}

static inline void outbox_commit(Worker *worker, Outbox *outbox, const char *end)
{
    Parcel *parcel = outbox->filling[worker->index].parcel;

    parcel->used = (size_t)(end - parcel->bytes);
    parcel->rows++;
}

/* Delivers the parcels that wait. Fails past max_results. */
void outbox_drain(Outbox *outbox);

/* Delivers everything, once the helpers are done. */
void outbox_flush(Outbox *outbox);

/* Forgets all parcels, which a failed attempt's rollback frees. */
void outbox_reset(Outbox *outbox);

#endif
