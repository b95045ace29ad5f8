/*
 * Counts patterns' extensions on the job's devices. The item bitmaps are resident, and kernels
 * match a pattern as they load them, so that any device can count any pattern's extensions.
 */
#pragma once

#include "device/hits.h"
#include "mining/sequences/spam.h"

typedef struct ExtensionCounter {
    size_t words;
    bool transaction_wise;
    size_t long_tasks;         /* how many tasks' matches in long sequences fit at once; even */
    ExtensionLaunch *resident; /* per device */
} ExtensionCounter;

/* Tasks with the ids that they point into, and the number of their cells. */
typedef struct TaskBatch {
    const ExtensionTask *tasks;
    size_t task_count;
    IdSpan ids;
    size_t cells;
} TaskBatch;

/* Reserves the devices' pools, with `batch_bytes` for a batch, and builds the bitmaps there. */
ExtensionCounter extension_counter_create(Worker *owner, const Spam *spam, size_t batch_bytes);

/* Each of these replaces `hits`: by the cells that reach the count, or by the pairs that differ. */
void count_extensions(Worker *worker, const ExtensionCounter *counter, TaskBatch batch,
                      uint32_t min_count, HitVector *hits);
void compare_task_ends(Worker *worker, const ExtensionCounter *counter, TaskBatch batch,
                       HitVector *hits);
