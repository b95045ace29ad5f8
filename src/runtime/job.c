/* A job's life cycle, its failures and its polls. */
#include "runtime/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "runtime/result_queue.h"
#include "runtime/threads.h"

/* In the units of job_tick, each of which is about a nanosecond. */
#define WORK_BETWEEN_POLLS 50000
#define OWNER_NAP_NANOSECONDS 2000000

/* A helper's stack and private buffers need about this much, so a tight limit gets fewer. */
#define MEMORY_PER_THREAD (4 * MEGABYTE)

double clock_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

MineStatus job_init(Job *job, const JobOptions *options, const JobHooks *hooks, Quota *lender)
{
    pthread_condattr_t monotonic;
    MineStatus status = MINE_OK;
    size_t affordable = options->memory_limit / MEMORY_PER_THREAD;

    *job = (Job){.options = *options, .hooks = *hooks};
    job->part = NO_ID;
    job->threads = (int)CLAMP(affordable, 1, (size_t)MAX(options->threads, 1));
    quota_init(&job->quota, options->memory_limit, lender, &job->options.account);
    budget_init(&job->budget, &job->quota);
    budget_init(&job->result_queue.blocks, &job->quota);
    pthread_mutex_init(&job->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&job->owner_wakeup, &monotonic);
    pthread_cond_init(&job->helper_wakeup, NULL);
    pthread_condattr_destroy(&monotonic);

    job->pool.threads =
        budget_alloc(&job->budget, job->threads * sizeof(pthread_t), false, &status);
    if (status == MINE_OK)
        job->workers = budget_alloc(&job->budget, job->threads * sizeof(Worker), false, &status);
    job->status = status;
    for (int i = 0; job->workers && i < job->threads; i++)
        job->workers[i] = (Worker){job, bit_kernels(options->simd), i, WORK_BETWEEN_POLLS};
    return status;
}

/* Ends what the unwound threads left open. The helpers must have halted. */
static void close_leftovers(Job *job)
{
    for (int i = 0; job->workers && i < job->threads; i++) {
        if (job->workers[i].child)
            job_destroy(job->workers[i].child);
        job->workers[i].child = NULL;
    }
    if (job->device_count > 0)
        job->close_devices(job);
}

void job_pause(Job *job)
{
    threads_join(job);
    close_leftovers(job);
}

void job_destroy(Job *job)
{
    job_halt(job);
    job_pause(job);
    budget_destroy(&job->result_queue.blocks);
    budget_destroy(&job->budget);
    quota_destroy(&job->quota);
    pthread_cond_destroy(&job->owner_wakeup);
    pthread_cond_destroy(&job->helper_wakeup);
    pthread_mutex_destroy(&job->lock);
}

/* The server's innermost PG_TRY. A longjmp of ours must not pass over one. */
static const void *error_frame(const Worker *worker)
{
    void *const *variable = worker->job->hooks.error_frame;

    return variable && worker->index == 0 ? *variable : NULL;
}

bool job_may_fail(const Worker *worker)
{
    return locks_held == 0 && (!worker->escape || worker->escape_frame == error_frame(worker));
}

/* Keeps only the first failure, and wakes all waiting threads so that they see it. */
static void record_failure(Job *job, MineStatus status, const char *detail)
{
    job_lock(job);
    if (job->status == MINE_OK) {
        if (detail != job->detail)
            snprintf(job->detail, sizeof job->detail, "%s", detail ? detail : "");
        job->status = status;
    }
    job_wake_all(job);
    job_unlock(job);
}

void job_halt(Job *job)
{
    record_failure(job, MINE_STOPPED, NULL);
    job_lock(job);
    job->pool.function = NULL;
    while (job->pool.inside > 0)
        pthread_cond_wait(&job->owner_wakeup, &job->lock);
    job_unlock(job);
}

void job_fail(Worker *worker, MineStatus status, const char *detail)
{
    Job *job = worker->job;

    assert(job_may_fail(worker));
    record_failure(job, status, detail);
    /* Helpers read the owner's stack, so they leave before it unwinds. */
    if (worker->index == 0)
        job_halt(job);
    if (worker->escape)
        longjmp(*worker->escape, 1);
    job->hooks.raise(job->hooks.context);
    __builtin_unreachable();
}

/* Runs `function` with an escape for its failures. */
static void run_escapably(Worker *owner, WorkFunction function, void *argument)
{
    jmp_buf escape;
    jmp_buf *const outer_escape = owner->escape;
    const void *const outer_frame = owner->escape_frame;

    owner->job->open_attempts++;
    owner->escape = &escape;
    owner->escape_frame = error_frame(owner);
    if (setjmp(escape) == 0)
        function(owner, argument);
    owner->escape = outer_escape;
    owner->escape_frame = outer_frame;
    owner->job->open_attempts--;
}

MineStatus job_attempt(Worker *owner, WorkFunction function, void *argument, Trial *trial)
{
    Job *job = owner->job;
    Trial *outer_trial = job->trial;
    bool had_used_gpu = job->used_gpu;

    assert(owner->index == 0 && !job->pool.function && job->device_count == 0);
    result_queue_flush(owner);

    OutputMark output_mark = job->result_queue.delivered;
    uint64_t memory_mark = budget_mark(&job->budget);
    if (trial) {
        trial->outer = outer_trial;
        job->trial = trial;
    }
    run_escapably(owner, function, argument);
    job->trial = outer_trial;
    if (trial)
        threads_rest(job, 0);

    MineStatus status = job->status;
    if (status == MINE_OK)
        return status;
    if (status == MINE_ABANDONED && job->expired_trial != trial)
        job_fail(owner, status, NULL); /* it is an outer attempt that has run out of time */
    /* Undo the attempt: its devices, its memory and the rows that it has written. */
    close_leftovers(job);
    budget_rollback(&job->budget, memory_mark);
    job->used_gpu = had_used_gpu;
    job->status = MINE_OK;
    result_queue_retract(owner, output_mark);
    return status;
}

void job_poll(Worker *worker)
{
    Job *job = worker->job;

    assert(job_may_fail(worker));
    worker->work_until_poll = WORK_BETWEEN_POLLS;
    if (atomic_load_explicit(&job->status, memory_order_relaxed) != MINE_OK)
        job_fail(worker, MINE_STOPPED, NULL);
    for (int kind = 0; kind < EFFORT_KINDS; worker->effort[kind++] = 0)
        if (worker->effort[kind] > 0)
            atomic_fetch_add_explicit(&job->effort[kind], worker->effort[kind],
                                      memory_order_relaxed);
    if (worker->index != 0)
        return;
    threads_invite_if_due(worker);
    result_queue_drain(worker);
    if (job->hooks.on_poll)
        job->hooks.on_poll(job->hooks.context);
    for (const Trial *trial = job->trial; trial; trial = trial->outer) {
        if (trial->expired(trial->argument)) {
            job->expired_trial = trial;
            job_fail(worker, MINE_ABANDONED, NULL);
        }
    }
}

void job_lock(Job *job)
{
    lock_take(&job->lock);
}

void job_unlock(Job *job)
{
    lock_release(&job->lock);
}

static void nap(Job *job)
{
    struct timespec until;

    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += OWNER_NAP_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&job->owner_wakeup, &job->lock, &until);
}

void job_wait(Worker *worker)
{
    Job *job = worker->job;

    /* The owner wakes by itself too, because a signal handler cannot wake it. */
    if (job->status == MINE_OK && worker->index == 0)
        nap(job);
    else if (job->status == MINE_OK)
        pthread_cond_wait(&job->helper_wakeup, &job->lock);
    job_unlock(job);
    job_poll(worker);
    job_lock(job);
}

void job_wake_all(Job *job)
{
    pthread_cond_broadcast(&job->helper_wakeup);
    job_wake_owner(job);
}

void job_wake_owner(Job *job)
{
    pthread_cond_signal(&job->owner_wakeup);
}

void job_name_algorithm(Worker *owner, const char *format, ...)
{
    char name[sizeof owner->job->algorithm]; /* the old name may be an argument */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    memcpy(owner->job->algorithm, name, sizeof name);
}

void job_begin_steps(Job *job, uint64_t total)
{
    job->steps_done = 0;
    job->steps_total = total;
}

void job_step_done(Job *job)
{
    atomic_fetch_add_explicit(&job->steps_done, 1, memory_order_relaxed);
}
