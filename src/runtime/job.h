/*
 * A job is one piece of mining with all that it holds: memory, threads, devices, rows on their way
 * out, and its first failure.
 *
 * The thread that creates a job is its owner, and works as worker 0. Only the owner runs the hooks,
 * and so only the owner ever enters PostgreSQL. The other workers are helpers.
 *
 * Engine code checks no return values. job_fail records the failure and unwinds the calling thread
 * to the innermost job_attempt, which returns the status; other threads follow at their next tick.
 * Nothing leaks, because the job holds every resource. Two rules make that safe, and debug builds
 * assert both: nothing that can fail (an allocation, a tick, job_fail) runs under a lock, or inside
 * a PG_TRY that began after the attempt did.
 */
#pragma once

#include <setjmp.h>

#include "base/bytes.h"
#include "base/ids.h"
#include "runtime/budget.h"
#include "runtime/options.h"

typedef struct Job Job;
typedef struct RowBlock RowBlock;

/* What a search on the CPU has got through, from which follows what a GPU would have needed. */
typedef enum Effort {
    NODES,
    CELLS, /* the candidates that a GPU would have counted */
    RESULTS,
    FINDINGS, /* of any kind, for progress reports; they have no price */
    EFFORT_KINDS,
} Effort;

typedef struct Worker {
    _Alignas(CACHE_LINE) Job *job;
    const BitKernels *bits;
    int index;
    int64_t work_until_poll;
    RowBlock *block;               /* the rows that it has written but not yet sent */
    uint64_t effort[EFFORT_KINDS]; /* since its last poll */
    jmp_buf *escape;               /* where a failure unwinds to; NULL outside any attempt */
    const void *escape_frame;      /* the host's innermost error frame when `escape` was set */
    Job *child;                    /* the child job that this thread is running, if any */
} Worker;

typedef void (*WorkFunction)(Worker *worker, void *argument);

/* How a job reaches its host: a backend, a parent job or a test. Any hook may be NULL if unused. */
typedef struct JobHooks {
    /* Called often. Like `deliver`, it may leave by longjmp, once it has called job_halt. */
    void (*on_poll)(void *context);
    /* Called for a failure outside any attempt. It must not return. */
    void (*raise)(void *context);
    /* Takes finished rows. */
    void (*deliver)(void *context, const RowBlock *block);
    /* An attempt has failed: only the first `kept` of the delivered blocks still count. */
    void (*retract)(void *context, uint64_t kept);
    void *context;
    /* The variable in which the host keeps its innermost error frame, for assertions. */
    void *const *error_frame;
} JobHooks;

/* How much a job has delivered. An attempt notes this when it begins. */
typedef struct OutputMark {
    uint64_t blocks;
    uint64_t rows;
} OutputMark;

/* Rows on their way from the workers to the owner; see result_queue.h. */
typedef struct ResultQueue {
    Budget blocks; /* apart from the job's other memory, as blocks outlive attempts */
    RowBlock *queue;
    RowBlock *draining; /* those that the owner has taken from the queue */
    RowBlock *spare;
    atomic_int queued;
    OutputMark delivered;
} ResultQueue;

/* Abandons an attempt once `expired` says so. */
typedef struct Trial {
    bool (*expired)(void *argument);
    void *argument;
    struct Trial *outer;
} Trial;

/* The helper threads, and the parallel region that they are invited to. */
typedef struct ThreadPool {
    pthread_t *threads;
    int started; /* helpers that exist */
    int most_started;
    bool was_refused; /* a helper, by the account */
    int inside;       /* helpers that are running the region's function */
    int wanted;       /* workers that the region can use, the owner included */
    int resting;      /* helpers that are kept out of regions for now */
    bool invited;
    bool closing;
    uint64_t region; /* its number, so that no helper enters one twice */
    double region_start;
    WorkFunction function; /* NULL between regions */
    void *argument;
} ThreadPool;

struct Job {
    JobOptions options;
    JobHooks hooks;
    Quota quota;
    Budget budget;
    ResultQueue result_queue;
    int threads;
    Worker *workers;

    /* One monitor guards the pool, the queues between threads and the devices' busy flags. */
    pthread_mutex_t lock;
    pthread_cond_t owner_wakeup;
    pthread_cond_t helper_wakeup;
    ThreadPool pool;

    _Atomic MineStatus status;
    char detail[200];
    atomic_uint part; /* of those in child_jobs.h, the one that a failure is due to; or NO_ID */
    atomic_uint_fast64_t heaviest_part; /* the most rows of one so far, and below them that part */
    int open_attempts;
    Trial *trial;
    const Trial *expired_trial;
    atomic_uint_fast64_t effort[EFFORT_KINDS];

    /* If not 0, a search that can hand over to a GPU begins fewer root children than this. */
    atomic_uint yields_at;

    /* The device layer fills these in. */
    struct Device *devices;
    int device_count;
    uint64_t gpu_openings;
    bool gpus_proved_small;
    void (*close_devices)(Job *job);

    /* What the call did, for progress reports and mine_last_run(). */
    char algorithm[96];
    _Atomic uint8_t plan[MAX_PLAN_CHOICES];
    bool used_gpu;
    bool used_opencl; /* for that GPU */
    atomic_uint_fast64_t gpu_launches;
    atomic_uint_fast64_t steps_done;
    atomic_uint_fast64_t steps_total;
};

/* `lender` may be NULL. Even if this fails, the job must be destroyed. */
MineStatus job_init(Job *job, const JobOptions *options, const JobHooks *hooks, Quota *lender);
void job_destroy(Job *job);

/* Gives up the helpers and the devices of a job that has nothing to do for now. */
void job_pause(Job *job);

static inline Worker *job_owner(Job *job)
{
    return &job->workers[0];
}

/*
 * Runs `function` on the owner. If it fails, all that it allocated, opened and wrote is dropped,
 * and the job can go on with another plan. Earlier rows stay. `trial` may be NULL.
 */
MineStatus job_attempt(Worker *owner, WorkFunction function, void *argument, Trial *trial);

/* `detail` may be NULL. */
_Noreturn void job_fail(Worker *worker, MineStatus status, const char *detail);

/* Makes the helpers leave their work, and waits until they have. */
void job_halt(Job *job);

/* Notices a failure elsewhere. The owner also delivers waiting rows and runs the on_poll hook. */
void job_poll(Worker *worker);

/* Whether this thread could unwind from here; see the rules above. */
bool job_may_fail(const Worker *worker);

/* Loops report their work, in units of about a nanosecond, so that a cancel is seen promptly. */
static inline void job_tick(Worker *worker, size_t work)
{
    assert(job_may_fail(worker));
    worker->work_until_poll -= (int64_t)work;
    if (RARELY(worker->work_until_poll < 0))
        job_poll(worker);
}

/* Adds to the effort that the choice of device looks at. */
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

/* Progress is the share of steps done. A step is whatever the running phase can count. */
void job_begin_steps(Job *job, uint64_t total);
void job_step_done(Job *job);

void *job_alloc(Worker *worker, size_t count, size_t size);
void *job_alloc_zeroed(Worker *worker, size_t count, size_t size);
void *job_resize(Worker *worker, void *memory, size_t count, size_t size);
void job_free(Worker *worker, const void *memory);

/* job_release frees all that was first allocated since the mark. The helpers must be idle. */
typedef uint64_t MemoryMark;
MemoryMark job_mark(Worker *owner);
void job_release(Worker *owner, MemoryMark mark);
void job_release_between(Worker *owner, MemoryMark first, MemoryMark end);

/* The bytes that may still be allocated. */
size_t job_room(Worker *worker);

/* Counts memory that lies elsewhere against the limit. */
void job_charge(Worker *worker, size_t bytes);

#define NEW(worker, type, count) ((type *)job_alloc(worker, count, sizeof(type)))
#define NEW_ZEROED(worker, type, count) ((type *)job_alloc_zeroed(worker, count, sizeof(type)))
#define NEW_PER_WORKER(worker, type) NEW_ZEROED(worker, type, (size_t)(worker)->job->threads)

/* An array of `count` ids, each NO_ID. */
uint32_t *new_id_map(Worker *worker, size_t count);

double clock_seconds(void);
