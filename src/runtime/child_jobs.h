/*
 * Runs many searches within one job, such as one for each group of a source.
 *
 * A small search gets a child job: one thread, no GPU, and its own attempts, so that the parent's
 * threads can run many side by side. A child shares its parent's memory limit, its rows join the
 * parent's, and a failure that it does not handle fails the parent. A large search runs as the
 * parent itself, with all threads and devices.
 */
#pragma once

#include "runtime/job.h"

/*
 * `owner` owns the job that the search is to use, and all that it allocates there is freed after.
 * `host` is the parent's worker on this thread, whose memory can serve one search after another.
 */
typedef void (*ChildFunction)(Worker *owner, Worker *host, void *argument, uint32_t part);

/* Searches the first `large` parts one after another, and then the rest side by side. */
void run_child_jobs(Worker *owner, IdSpan parts, size_t large, ChildFunction search,
                    void *argument);
