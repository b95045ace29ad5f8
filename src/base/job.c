/* A job's life cycle, failures and allocation. */
#include "base/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/pool.h"
#include "device/device.h"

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

MineStatus job_init(Job *job, const JobOptions *options, const JobHooks *hooks)
{
    pthread_condattr_t monotonic;
    MineStatus status = MINE_OK;
    size_t affordable = options->memory_limit / MEMORY_PER_THREAD;

    *job = (Job){.options = *options, .hooks = *hooks};
    job->threads = (int)CLAMP(affordable, 1, (size_t)MAX(options->threads, 1));
    budget_init(&job->budget, options->memory_limit);
    pthread_mutex_init(&job->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&job->owner_wakeup, &monotonic);
    pthread_cond_init(&job->helper_wakeup, NULL);
    pthread_condattr_destroy(&monotonic);

    job->workers = budget_alloc(&job->budget, job->threads * sizeof(Worker), false, &status);
    job->pool.threads =
        budget_alloc(&job->budget, job->threads * sizeof(pthread_t), false, &status);
    job->status = status;
    for (int i = 0; status == MINE_OK && i < job->threads; i++)
        job->workers[i] = (Worker){job, bit_kernels(options->simd), i, WORK_BETWEEN_POLLS, NULL};
    return status;
}

void job_destroy(Job *job)
{
    job_halt(job);
    pool_join(job);
    devices_close(job);
    budget_destroy(&job->budget);
    pthread_cond_destroy(&job->owner_wakeup);
    pthread_cond_destroy(&job->helper_wakeup);
    pthread_mutex_destroy(&job->lock);
}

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

    record_failure(job, status, detail);
    /* Helpers read the owner's stack, so they leave before it unwinds. */
    if (worker->index == 0)
        job_halt(job);
    if (worker->escape)
        _longjmp(*worker->escape, 1);
    job->hooks.raise(job->hooks.context);
    __builtin_unreachable();
}

MineStatus job_attempt(Worker *owner, WorkFunction function, void *argument, Trial *trial)
{
    Job *job = owner->job;
    jmp_buf escape;
    jmp_buf *const outer_escape = owner->escape;
    Trial *const outer_trial = job->trial;
    const uint64_t mark = budget_mark(&job->budget);

    if (trial) {
        trial->outer = outer_trial;
        job->trial = trial;
    }
    owner->escape = &escape;
    if (_setjmp(escape) == 0)
        function(owner, argument);
    owner->escape = outer_escape;
    job->trial = outer_trial;
    if (trial)
        pool_rest(job, 0);

    MineStatus status = job->status;
    if (status == MINE_OK)
        return status;
    if (status == MINE_ABANDONED && job->expired_trial != trial)
        job_fail(owner, status, NULL);
    devices_close(job);
    if (job->hooks.discard)
        job->hooks.discard(job->hooks.context);
    budget_rollback(&job->budget, mark);
    job->used_gpu = false;
    job->status = MINE_OK;
    return status;
}

void job_poll(Worker *worker)
{
    Job *job = worker->job;

    worker->work_until_poll = WORK_BETWEEN_POLLS;
    if (atomic_load_explicit(&job->status, memory_order_relaxed) != MINE_OK)
        job_fail(worker, MINE_STOPPED, NULL);
    for (int kind = 0; kind < EFFORT_KINDS; worker->effort[kind++] = 0)
        if (worker->effort[kind] > 0)
            atomic_fetch_add_explicit(&job->effort[kind], worker->effort[kind],
                                      memory_order_relaxed);
    if (worker->index != 0)
        return;
    pool_invite_if_due(worker);
    if (job->hooks.attend)
        job->hooks.attend(job->hooks.context);
    for (const Trial *trial = job->trial; trial; trial = trial->outer) {
        if (trial->expired(trial->argument)) {
            job->expired_trial = trial;
            job_fail(worker, MINE_ABANDONED, NULL);
        }
    }
}

void job_lock(Job *job)
{
    pthread_mutex_lock(&job->lock);
}

void job_unlock(Job *job)
{
    pthread_mutex_unlock(&job->lock);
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

static size_t bytes_of(size_t count, size_t size)
{
    size_t bytes;

    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

static void *allocate(Worker *worker, size_t bytes, bool zeroed)
{
    MineStatus status;
    void *memory = budget_alloc(&worker->job->budget, bytes, zeroed, &status);

    if (!memory)
        job_fail(worker, status, NULL);
    return memory;
}

void *job_alloc(Worker *worker, size_t count, size_t size)
{
    return allocate(worker, bytes_of(count, size), false);
}

void *job_alloc_zeroed(Worker *worker, size_t count, size_t size)
{
    return allocate(worker, bytes_of(count, size), true);
}

void *job_resize(Worker *worker, void *memory, size_t count, size_t size)
{
    MineStatus status;
    void *resized = budget_resize(&worker->job->budget, memory, bytes_of(count, size), &status);

    if (!resized)
        job_fail(worker, status, NULL);
    return resized;
}

void job_free(Worker *worker, const void *memory)
{
    budget_free(&worker->job->budget, (void *)memory);
}

size_t job_room(Worker *worker)
{
    return budget_room(&worker->job->budget);
}

uint32_t *new_id_map(Worker *worker, size_t count)
{
    return memset(NEW(worker, uint32_t, count), 0xFF, count * sizeof(uint32_t));
}
