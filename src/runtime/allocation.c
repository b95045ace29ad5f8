/* Allocation from a job's budget. A refusal fails the job, so no caller checks a result. */
#include "runtime/job.h"

static size_t bytes_of(size_t count, size_t size)
{
    size_t bytes;

    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

static void *allocate(Worker *worker, size_t bytes, bool zeroed)
{
    MineStatus status;
    void *memory = budget_alloc(&worker->job->budget, bytes, zeroed, &status);

    assert(job_may_fail(worker));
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

    assert(job_may_fail(worker));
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
    return quota_room(&worker->job->quota);
}

void job_charge(Worker *worker, size_t bytes)
{
    if (!quota_charge(&worker->job->quota, bytes))
        job_fail(worker, MINE_MEMORY_LIMIT, NULL);
}

uint32_t *new_id_map(Worker *worker, size_t count)
{
    return memset(NEW(worker, uint32_t, count), 0xFF, count * sizeof(uint32_t));
}

MemoryMark job_mark(Worker *owner)
{
    return budget_mark(&owner->job->budget);
}

void job_release(Worker *owner, MemoryMark mark)
{
    budget_rollback(&owner->job->budget, mark);
}

void job_release_between(Worker *owner, MemoryMark first, MemoryMark end)
{
    budget_free_between(&owner->job->budget, first, end);
}
