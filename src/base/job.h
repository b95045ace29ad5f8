/*
 * One mining call: its memory, threads, devices and first failure.
 *
 * The thread that creates a job is its owner, and works as worker 0. Only the owner runs the hooks,
 * and so only the owner ever enters PostgreSQL.
 *
 * Engine code checks no return values. job_fail records the failure and unwinds the calling thread
 * to the innermost job_attempt, which returns the status; other threads follow at their next tick.
 * Nothing leaks, because the job holds every resource. So no code may allocate, tick or fail while
 * it holds a lock.
 */
#ifndef PG_MINE_JOB_H
#define PG_MINE_JOB_H

#include <setjmp.h>
#include <stdatomic.h>

#include "base/bits.h"
#include "base/budget.h"
#include "base/options.h"

typedef struct Job Job;
typedef struct Device Device;

/* What a search on the CPU has got through, from which follows what a GPU would have needed. */
typedef enum Effort {
    NODES,
    CELLS, /* the candidates that a GPU would have counted */
    RESULTS,
    EFFORT_KINDS,
} Effort;

typedef struct Worker {
    _Alignas(CACHE_LINE) Job *job;
    const BitKernels *bits;
    int index;
    int64_t work_until_poll;
    jmp_buf *escape;
    uint64_t effort[EFFORT_KINDS]; /* since its last poll */
} Worker;

typedef void (*WorkFunction)(Worker *worker, void *argument);

typedef struct JobHooks {
    /* Called often. It may leave by longjmp, once it has called job_halt. */
    void (*attend)(void *context);
    /* Called for a failure outside any attempt. It must not return. */
    void (*raise)(void *context);
    /* Called when an attempt has failed, to drop the rows that it produced. */
    void (*discard)(void *context);
    void *context;
} JobHooks;

/* Abandons an attempt once `expired` says so. */
typedef struct Trial {
    bool (*expired)(void *argument);
    void *argument;
    struct Trial *outer;
} Trial;

/* The helper threads, and the parallel region that they are invited to. */
typedef struct Pool {
    pthread_t *threads;
    int started;
    int inside;
    int wanted;
    int resting;
    bool invited;
    bool closing;
    uint64_t region;
    double region_start;
    WorkFunction function;
    void *argument;
} Pool;

struct Job {
    JobOptions options;
    JobHooks hooks;
    Budget budget;
    int threads;
    Worker *workers;

    /* One monitor guards the pool, the queues between threads and the devices' busy flags. */
    pthread_mutex_t lock;
    pthread_cond_t owner_wakeup;
    pthread_cond_t helper_wakeup;
    Pool pool;

    _Atomic MineStatus status;
    char detail[200];
    Trial *trial;
    const Trial *expired_trial;
    atomic_uint_fast64_t effort[EFFORT_KINDS];

    Device *devices;
    int device_count;

    /* What the call did, for progress reports and mine_last_run(). */
    char algorithm[96];
    bool used_gpu;
    atomic_uint_fast64_t gpu_launches;
    atomic_uint_fast64_t steps_done;
    atomic_uint_fast64_t steps_total;
};

MineStatus job_init(Job *job, const JobOptions *options, const JobHooks *hooks);
void job_destroy(Job *job);

static inline Worker *job_owner(Job *job)
{
    return &job->workers[0];
}

/*
 * Runs `function` on the owner. If it fails, all that it allocated, opened and emitted is dropped,
 * and the job can go on with another plan. `trial` may be NULL.
 */
MineStatus job_attempt(Worker *owner, WorkFunction function, void *argument, Trial *trial);

/* `detail` may be NULL. */
_Noreturn void job_fail(Worker *worker, MineStatus status, const char *detail);

/* Makes the helpers leave their work, and waits until they have. */
void job_halt(Job *job);

/* Notices a failure elsewhere. On the owner it also runs the attend hook. */
void job_poll(Worker *worker);

/* Loops report their work, in units of about a nanosecond, so that a cancel is seen promptly. */
static inline void job_tick(Worker *worker, size_t work)
{
    worker->work_until_poll -= (int64_t)work;
    if (RARELY(worker->work_until_poll < 0))
        job_poll(worker);
}

static inline void job_note_nodes(Worker *worker, size_t nodes, size_t cells)
{
    worker->effort[NODES] += nodes;
    worker->effort[CELLS] += cells;
}

void job_lock(Job *job);
void job_unlock(Job *job);
/* With the lock held: sleeps until woken, and polls. If the job fails it unwinds, unlocked. */
void job_wait(Worker *worker);
void job_wake_all(Job *job);
void job_wake_owner(Job *job);

void job_name_algorithm(Worker *owner, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void job_begin_steps(Job *job, uint64_t total);
void job_step_done(Job *job);

void *job_alloc(Worker *worker, size_t count, size_t size);
void *job_alloc_zeroed(Worker *worker, size_t count, size_t size);
void *job_resize(Worker *worker, void *memory, size_t count, size_t size);
void job_free(Worker *worker, const void *memory);
size_t job_room(Worker *worker);

#define NEW(worker, type, count) ((type *)job_alloc(worker, count, sizeof(type)))
#define NEW_ZEROED(worker, type, count) ((type *)job_alloc_zeroed(worker, count, sizeof(type)))
#define NEW_PER_WORKER(worker, type) NEW_ZEROED(worker, type, (size_t)(worker)->job->threads)

/* An array of `count` ids, each NO_ID. */
uint32_t *new_id_map(Worker *worker, size_t count);

double clock_seconds(void);

#endif
