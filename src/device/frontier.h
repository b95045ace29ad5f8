/*
 * Frontier Expansion (Zhang, Zhang and Bakos): a stack of pending work that is cut into batches
 * large enough to fill a device. Any thread takes the newest batch, so that the search goes deep
 * first and the stack stays small; while one thread has the device, others prepare and write rows.
 */
#pragma once

#include "containers/vector.h"

typedef struct Frontier Frontier;

/* Handles the records in [begin, end), and puts the work that follows from them. */
typedef void (*BatchFunction)(Worker *worker, void *context, const uint32_t *begin,
                              const uint32_t *end);

/* The costs of a batch's records add up to at most `batch_cost`, unless it has only one. */
Frontier *frontier_create(Worker *owner, size_t batch_cost, BatchFunction run, void *context);

/* Returns room for a record, valid until this worker's next call. */
uint32_t *frontier_put(Worker *worker, Frontier *frontier, size_t ids, size_t cost);

void frontier_run(Worker *owner, Frontier *frontier);
