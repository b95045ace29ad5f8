/* Helper threads and parallel regions. */
#include "runtime/threads.h"

#include "base/fault.h"

/*
 * Starting threads costs more than a small step takes, so the owner works alone for this long
 * first.
 */
#define INVITE_AFTER_SECONDS 300e-6

/* No engine recurses with the data, so helpers need little. */
#define HELPER_STACK (512 * KILOBYTE)

void signals_block(sigset_t *saved)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, saved);
}

void signals_restore(const sigset_t *saved)
{
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}

bool thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    sigset_t saved;

    if (fault_strikes(FAULT_THREAD) || pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, stack_size);
    /* A thread inherits its signal mask, and only the backend may receive the server's signals. */
    signals_block(&saved);
    bool started = pthread_create(thread, &attributes, run, argument) == 0;
    signals_restore(&saved);
    pthread_attr_destroy(&attributes);
    return started;
}

/* A failure in the function jumps back here. The job's status tells the owner of it. */
static void run_guarded(Worker *worker, WorkFunction function, void *argument)
{
    jmp_buf escape;

    worker->escape = &escape;
    if (setjmp(escape) == 0)
        function(worker, argument);
    worker->escape = NULL;
}

/* Sleeps between regions, and runs each one that it is invited to. */
static void *helper_main(void *self)
{
    Worker *worker = self;
    Job *job = worker->job;
    ThreadPool *pool = &job->pool;
    uint64_t finished_region = 0;

    pthread_setname_np(pthread_self(), "pg_mine helper");
    job_lock(job);
    while (!pool->closing) {
        WorkFunction function = pool->function;
        void *argument = pool->argument;

        if (!function || !pool->invited || pool->region == finished_region ||
            worker->index >= MIN(pool->wanted, job->threads - pool->resting)) {
            pthread_cond_wait(&job->helper_wakeup, &job->lock);
            continue;
        }
        finished_region = pool->region;
        pool->inside++;
        job_unlock(job);
        run_guarded(worker, function, argument);
        job_lock(job);
        pool->inside--;
        job_wake_owner(job);
    }
    job_unlock(job);
    return NULL;
}

/* Starts as many of the wanted helpers as the account allows. */
static void start_helpers(Worker *owner)
{
    Job *job = owner->job;
    ThreadPool *pool = &job->pool;

    while (pool->started + 1 < pool->wanted) {
        if (!account_take(&job->options.account, HELPER_THREADS, 1)) {
            pool->was_refused = true;
            return;
        }
        if (!thread_start(&pool->threads[pool->started], HELPER_STACK, helper_main,
                          &job->workers[pool->started + 1])) {
            account_return(&job->options.account, HELPER_THREADS, 1);
            job_fail(owner, MINE_THREAD_FAILED, NULL);
        }
        pool->started++;
        pool->most_started = MAX(pool->most_started, pool->started);
    }
}

static bool awaits_helpers(const ThreadPool *pool)
{
    return pool->function && !pool->invited && pool->wanted > 1;
}

static void invite(Worker *owner)
{
    Job *job = owner->job;
    ThreadPool *pool = &job->pool;

    if (!awaits_helpers(pool))
        return;
    job_lock(job);
    pool->invited = true;
    job_wake_all(job);
    job_unlock(job);
    start_helpers(owner);
}

void threads_invite_if_due(Worker *owner)
{
    const ThreadPool *pool = &owner->job->pool;

    if (awaits_helpers(pool) && clock_seconds() - pool->region_start > INVITE_AFTER_SECONDS)
        invite(owner);
    else if (pool->function && pool->invited)
        start_helpers(owner); /* another job may have given some back */
}

void threads_run(Worker *owner, int workers, WorkFunction function, void *argument)
{
    Job *job = owner->job;
    ThreadPool *pool = &job->pool;

    assert(owner->index == 0 && !pool->function);
    job_lock(job);
    pool->function = function;
    pool->argument = argument;
    pool->wanted = MIN(workers, job->threads);
    pool->invited = false;
    pool->region++;
    pool->region_start = clock_seconds();
    job_unlock(job);

    /* A job that has needed helpers once is large enough to need them again. */
    if (pool->started > 0 || job->options.eager_threads)
        invite(owner);
    function(owner, argument);

    job_lock(job);
    pool->function = NULL;
    while (pool->inside > 0)
        job_wait(owner);
    job_unlock(job);
    if (job->status != MINE_OK)
        job_poll(owner);
}

void threads_rest(Job *job, int helpers)
{
    if (job->pool.resting == helpers)
        return;
    job_lock(job);
    job->pool.resting = helpers;
    job_wake_all(job);
    job_unlock(job);
}

void threads_join(Job *job)
{
    job_lock(job);
    job->pool.closing = true;
    job_wake_all(job);
    job_unlock(job);
    for (int i = 0; i < job->pool.started; i++)
        pthread_join(job->pool.threads[i], NULL);
    account_return(&job->options.account, HELPER_THREADS, (size_t)job->pool.started);
    job->pool.started = 0;
    job->pool.closing = false;
}

int threads_granted(const Job *job)
{
    return job->pool.was_refused ? 1 + job->pool.most_started : job->threads;
}

/*
 * Workers take ranges of `grain` indexes from a shared counter, so a slow one simply takes fewer.
 */
typedef struct Loop {
    atomic_size_t next;
    size_t count;
    size_t grain;
    LoopBody function;
    void *argument;
} Loop;

static void run_ranges(Worker *worker, void *argument)
{
    Loop *loop = argument;

    for (size_t begin; (begin = atomic_fetch_add(&loop->next, loop->grain)) < loop->count;) {
        loop->function(worker, loop->argument, begin, MIN(begin + loop->grain, loop->count));
        job_poll(worker);
    }
}

void parallel_for_within(Worker *owner, size_t private_bytes, size_t count, size_t grain,
                         LoopBody function, void *argument)
{
    Loop loop = {0, count, grain, function, argument};
    size_t affordable = job_room(owner) / 2 / MAX(private_bytes, 1);
    size_t useful = MIN(divide_up(count, grain), MAX_THREADS);

    threads_run(owner, (int)MAX(MIN(affordable, useful), 1), run_ranges, &loop);
}

void parallel_for(Worker *owner, size_t count, size_t grain, LoopBody function, void *argument)
{
    parallel_for_within(owner, 0, count, grain, function, argument);
}

static void touch_page(Worker *worker, void *memory, size_t offset, size_t end)
{
    (void)worker;
    (void)end;
    ((char *)memory)[offset] = 0;
}

void touch_pages(Worker *owner, void *memory, size_t size)
{
    if (size >= 4 * HUGE_PAGE && threads_granted(owner->job) > 1)
        parallel_for(owner, size, HUGE_PAGE, touch_page, memory);
}
