/*
 * A process holds memory on its GPUs from the drivers' start on, so it needs a lease on the ledger
 * for that. An idle backend runs no code of ours. So a thread watches the lease, and ends it once
 * the GPUs have not been used for JobOptions.gpu_idle_seconds.
 */
#pragma once

#include "runtime/options.h"

/* Cards and drivers may be touched only between these two, which nest. */
void lease_pin(void);
void lease_unpin(const JobOptions *options);

bool lease_is_available(const JobOptions *options);

/* Takes or renews it. Returns false if other processes hold all. */
bool lease_take(const JobOptions *options);

/* For a lease under which no card was found. */
void lease_return(void);

/* Must run before the process exits, since CUDA's exit handlers would race with our threads. */
void lease_end(void);
