/*
 * Starts CUDA once per process. That takes a quarter of a second and cannot be interrupted, so it
 * happens on a thread of its own while the caller reads its source or mines on the CPU.
 */
#ifndef PG_MINE_RUNTIME_H
#define PG_MINE_RUNTIME_H

#include "base/job.h"
#include "device/driver.h"

#define GPU_START_SECONDS 0.3

const Driver *gpu_driver(const JobOptions *options);

void gpu_runtime_start(const JobOptions *options);
bool gpu_runtime_is_starting(void);
bool gpu_runtime_is_ready(const JobOptions *options);
void gpu_runtime_await(Worker *owner);

/* Must run before the process exits, since CUDA's exit handlers would race with its start. */
void gpu_runtime_join(void);

typedef struct CardList {
    int count;
    int cards[MAX_LISTED_GPUS];
    char problem[DRIVER_MESSAGE_SIZE]; /* why there is none */
} CardList;

/* The usable cards among those listed, once the runtime is ready. */
CardList gpu_list_cards(const JobOptions *options);
bool gpu_is_usable(const JobOptions *options);

/* Waits for the runtime, and fails the job if no card is usable. */
CardList gpu_require_cards(Worker *owner);

#endif
