/*
 * The drivers' start. It takes from a quarter of a second to several, and cannot be interrupted. So
 * it happens on a thread of its own, while the caller reads its source or mines on the CPU.
 */
#pragma once

#include "device/cards.h"

/* For a thread that starts or stops the drivers. */
#define DRIVER_STACK (8 * MEGABYTE)

/*
 * What a plan is priced by: the costs of the first card, or until that is known of the first
 * driver.
 */
const CostProfile *gpu_costs(const JobOptions *options);

/* It does nothing if there is no lease to be had. No card is then listed. */
void gpu_runtime_start(const JobOptions *options);

/* The same, unless the CPU is forced. */
static inline void gpu_warm_up(const JobOptions *options)
{
    if (options->device != DEVICE_CPU)
        gpu_runtime_start(options);
}

bool gpu_runtime_is_starting(void);
bool gpu_runtime_is_ready(const JobOptions *options);
void gpu_runtime_await(Worker *owner);

/* For lease.c. Stopping frees all that the process holds on its cards. */
void gpu_runtime_join(void);
void gpu_runtime_stop(void);

/* Waits for the runtime, and fails the job if no card is usable. */
CardList gpu_require_cards(Worker *owner);
