/*
 * Carries finished rows from all workers to the job's owner, which delivers them to the host. Each
 * worker fills a parcel of its own. A helper that outruns the owner waits, so undelivered rows take
 * little memory. Rows are just bytes here.
 */
#pragma once

#include "runtime/job.h"

struct Parcel {
    Parcel *next;
    size_t capacity;
    size_t used;
    size_t rows;
    uint32_t part; /* of the child job that wrote the last row, or NO_ID */
    char bytes[];
};

/* An empty parcel, which lasts until it is freed or the job ends. */
Parcel *parcel_create(Worker *worker, size_t capacity);
void parcel_free(Worker *worker, Parcel *parcel);

/* Sends the worker's parcel, and gives it an empty one of at least `bytes`. */
void outbox_next_parcel(Worker *worker, size_t bytes);

/* Returns room for rows of at most `bytes`, which outbox_commit then adds. */
static inline char *outbox_reserve(Worker *worker, size_t bytes)
{
    if (RARELY(!worker->parcel || worker->parcel->capacity - worker->parcel->used < bytes))
        outbox_next_parcel(worker, bytes);
    return worker->parcel->bytes + worker->parcel->used;
}

static inline void outbox_commit(Worker *worker, const char *end, size_t rows)
{
    Parcel *parcel = worker->parcel;

    parcel->used = (size_t)(end - parcel->bytes);
    parcel->rows += rows;
    assert(parcel->used <= parcel->capacity);
}

/* Delivers the parcels that wait. Fails past max_results. */
void outbox_drain(Worker *owner);

/* Delivers the unfilled parcels too. The helpers must be idle. */
void outbox_flush(Worker *owner);

/* Drops all rows that were written since the mark, which followed a flush. */
void outbox_retract(Worker *owner, OutputMark mark);
