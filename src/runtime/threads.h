/*
 * A job's threads. The owner starts each parallel region alone, and helpers join once it has lasted
 * longer than waking them takes. Small calls therefore never create a thread.
 */
#pragma once

#include <signal.h>

#include "runtime/job.h"

/*
 * Runs `function` on the owner and on any of the first `workers` workers that arrive before the
 * owner's run ends. Returns when all have finished. Regions do not nest.
 */
void threads_run(Worker *owner, int workers, WorkFunction function, void *argument);

typedef void (*LoopBody)(Worker *worker, void *argument, size_t begin, size_t end);

/* Covers [0, count) with ranges of `grain`, handed out in ascending order. */
void parallel_for(Worker *owner, size_t count, size_t grain, LoopBody function, void *argument);

/* The same on as many workers as can afford `private_bytes` each. No helper can afford these. */
#define ON_OWNER_ALONE SIZE_MAX
void parallel_for_within(Worker *owner, size_t private_bytes, size_t count, size_t grain,
                         LoopBody function, void *argument);

/*
 * The kernel zeroes a page when it is first touched, which takes longer than filling it, and
 * threads that meet on a huge page each zero one. This shares that work out. The memory is unset or
 * zeroed.
 */
void touch_pages(Worker *owner, void *memory, size_t size);

/* Brings the helpers in, once the region has lasted long enough. */
void threads_invite_if_due(Worker *owner);
/* Keeps so many helpers from joining regions, until the next call or the end of the trial. */
void threads_rest(Job *job, int helpers);

/* Ends the helpers. A later region starts new ones. */
void threads_join(Job *job);

/* The job's threads, or the most that it got if its account refused any. */
int threads_granted(const Job *job);

/* Signals belong to the backend's main thread. New threads inherit the blocked mask. */
void signals_block(sigset_t *saved);
void signals_restore(const sigset_t *saved);
bool thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *), void *argument);
