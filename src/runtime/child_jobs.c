/* A child job's host is the worker that runs it: its hooks all lead to that worker's own job. */
#include "runtime/child_jobs.h"

#include "runtime/result_queue.h"
#include "runtime/threads.h"

typedef struct Child {
    _Alignas(CACHE_LINE) Job job;
    Worker *host;
    uint32_t part;

    /*
     * Rows that have reached the parent mingle with those of other children, and cannot be taken
     * back. So while an attempt is open, the child's blocks wait here, the newest first.
     */
    RowBlock *held;
    uint64_t held_count;
} Child;

typedef struct Children {
    ChildFunction search;
    void *argument;
    const uint32_t *parts;
    Child *each; /* per worker */
} Children;

static void poll_host(void *child)
{
    job_poll(((Child *)child)->host);
}

static void fail_host(void *context)
{
    const Child *child = context;

    child->host->job->part = child->part;
    job_fail(child->host, child->job.status, child->job.detail);
}

static void note_rows(Job *job, uint32_t part, uint64_t rows)
{
    uint64_t own = id_pair((uint32_t)MIN(rows, UINT32_MAX), part);

    for (uint64_t known = job->heaviest_part; known < own;)
        atomic_compare_exchange_weak(&job->heaviest_part, &known, own);
}

static void pass_to_host(const Child *child, const RowBlock *block)
{
    note_rows(child->host->job, child->part, child->job.result_queue.delivered.rows);

    char *room = result_queue_reserve(child->host, block->used);
    memcpy(room, block->bytes, block->used);
    result_queue_commit(child->host, room + block->used, block->rows);
}

static void drop_first_held(Child *child)
{
    RowBlock *block = child->held;

    child->held = block->next;
    child->held_count--;
    row_block_free(job_owner(&child->job), block);
}

/* The oldest block goes first, so that ranked rows keep their order. */
static void release_held(Child *child)
{
    RowBlock *reversed = NULL;

    for (RowBlock *block = child->held, *older; block; block = older) {
        older = block->next;
        block->next = reversed;
        reversed = block;
    }
    child->held = reversed;
    for (; child->held; drop_first_held(child))
        pass_to_host(child, child->held);
}

static void deliver(void *context, const RowBlock *block)
{
    Child *child = context;

    if (child->job.open_attempts == 0) {
        release_held(child);
        pass_to_host(child, block);
        return;
    }

    RowBlock *copy = row_block_create(job_owner(&child->job), block->used);
    *copy = (RowBlock){child->held, block->used, block->used, block->rows};
    memcpy(copy->bytes, block->bytes, block->used);
    child->held = copy;
    child->held_count++;
}

static void retract(void *context, uint64_t kept)
{
    Child *child = context;

    assert(child->job.result_queue.delivered.blocks - kept <= child->held_count);
    for (uint64_t count = child->job.result_queue.delivered.blocks; count > kept; count--)
        drop_first_held(child);
}

/* If anything fails, the host's job finds the child through `host->child` and destroys it. */
static void run_child(Worker *host, void *argument, size_t index, size_t end)
{
    const Children *children = argument;
    Child *child = &children->each[host->index];
    JobOptions options = host->job->options;
    JobHooks hooks = {poll_host, fail_host, deliver,
                      retract,   child,     host->index == 0 ? host->job->hooks.error_frame : NULL};

    (void)end;
    options.threads = 1;
    options.device = DEVICE_CPU;
    child->host = host;
    child->part = children->parts[index];
    host->child = &child->job;
    if (job_init(&child->job, &options, &hooks, &host->job->quota) != MINE_OK)
        fail_host(child);
    children->search(job_owner(&child->job), host, children->argument, child->part);
    result_queue_flush(job_owner(&child->job));
    release_held(child);
    note_rows(host->job, child->part, child->job.result_queue.delivered.rows);
    host->child = NULL;
    job_destroy(&child->job);
    job_step_done(host->job);
}

void run_child_jobs(Worker *owner, IdSpan parts, size_t large, ChildFunction search, void *argument)
{
    Job *job = owner->job;
    Children children = {search, argument, parts.ids + large, NEW_PER_WORKER(owner, Child)};

    assert(large <= parts.count);
    for (size_t index = 0; index < large; index++) {
        MemoryMark mark = job_mark(owner);
        uint64_t rows_before = job->result_queue.delivered.rows;

        job->part = parts.ids[index];
        search(owner, owner, argument, parts.ids[index]);
        result_queue_flush(owner);
        note_rows(job, parts.ids[index], job->result_queue.delivered.rows - rows_before);
        job_release(owner, mark);
    }
    job->part = NO_ID;
    job_begin_steps(job, parts.count - large);
    parallel_for(owner, parts.count - large, 1, run_child, &children);
    result_queue_flush(owner);
    job_free(owner, children.each);
}
