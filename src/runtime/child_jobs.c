/* A child job's host is the worker that runs it: its hooks all lead to that worker's own job. */
#include "runtime/child_jobs.h"

#include "runtime/outbox.h"
#include "runtime/threads.h"

typedef struct Child {
    _Alignas(CACHE_LINE) Job job;
    Worker *host;
    uint32_t part;

    /*
     * Rows that have reached the parent mingle with those of other children, and cannot be taken
     * back. So while an attempt is open, the child's parcels wait here, the newest first.
     */
    Parcel *held;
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

static void pass_to_host(const Child *child, const Parcel *parcel)
{
    char *room = outbox_reserve(child->host, parcel->used);

    memcpy(room, parcel->bytes, parcel->used);
    outbox_commit(child->host, room + parcel->used, parcel->rows);
    child->host->parcel->part = child->part;
}

static void drop_newest_held(Child *child)
{
    Parcel *parcel = child->held;

    child->held = parcel->next;
    child->held_count--;
    parcel_free(job_owner(&child->job), parcel);
}

static void release_held(Child *child)
{
    for (; child->held; drop_newest_held(child))
        pass_to_host(child, child->held);
}

static void deliver(void *context, const Parcel *parcel)
{
    Child *child = context;

    if (child->job.open_attempts == 0) {
        release_held(child);
        pass_to_host(child, parcel);
        return;
    }

    Parcel *copy = parcel_create(job_owner(&child->job), parcel->used);
    *copy = (Parcel){child->held, parcel->used, parcel->used, parcel->rows};
    memcpy(copy->bytes, parcel->bytes, parcel->used);
    child->held = copy;
    child->held_count++;
}

static void retract(void *context, uint64_t kept)
{
    Child *child = context;

    assert(child->job.outbox.delivered.parcels - kept <= child->held_count);
    for (uint64_t count = child->job.outbox.delivered.parcels; count > kept; count--)
        drop_newest_held(child);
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
    outbox_flush(job_owner(&child->job));
    release_held(child);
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

        job->part = parts.ids[index];
        search(owner, owner, argument, parts.ids[index]);
        outbox_flush(owner);
        job_release(owner, mark);
    }
    job->part = NO_ID;
    job_begin_steps(job, parts.count - large);
    parallel_for(owner, parts.count - large, 1, run_child, &children);
    outbox_flush(owner);
    job_free(owner, children.each);
}
