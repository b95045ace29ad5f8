/*
 * Carries finished rows from all workers to the job's owner, which delivers them to the host. Each
 * worker fills a block of its own. A helper that outruns the owner waits, so undelivered rows take
 * little memory. The rows of one worker arrive in the order in which it wrote them. Rows are just
 * bytes here.
 */
#pragma once

#include "runtime/job.h"

struct RowBlock {
    RowBlock *next;
    size_t capacity;
    size_t used;
    size_t rows;
    char bytes[];
};

/* An empty block, which lasts until it is freed or the job ends. */
RowBlock *row_block_create(Worker *worker, size_t capacity);
void row_block_free(Worker *worker, RowBlock *block);

/* Sends the worker's block, and gives it an empty one of at least `bytes`. */
void result_queue_next_block(Worker *worker, size_t bytes);

/* Returns room for rows of at most `bytes`, which result_queue_commit then adds. */
static inline char *result_queue_reserve(Worker *worker, size_t bytes)
{
    if (RARELY(!worker->block || worker->block->capacity - worker->block->used < bytes))
        result_queue_next_block(worker, bytes);
    return worker->block->bytes + worker->block->used;
}

static inline void result_queue_commit(Worker *worker, const char *end, size_t rows)
{
    RowBlock *block = worker->block;

    block->used = (size_t)(end - block->bytes);
    block->rows += rows;
    assert(block->used <= block->capacity);
}

/* Delivers the blocks that wait. Fails past max_results. */
void result_queue_drain(Worker *owner);

/* Delivers the unfilled blocks too. The helpers must be idle. */
void result_queue_flush(Worker *owner);

/* Drops all rows that were written since the mark, which followed a flush. */
void result_queue_retract(Worker *owner, OutputMark mark);
