/* The shared stack of batches. */
#include "device/frontier.h"

#include "runtime/threads.h"

typedef struct Batch {
    struct Batch *below;
    size_t cost;
    size_t length;
    uint32_t records[];
} Batch;

/* One thread's records: the batch that it is running, and those that follow from it so far. */
typedef struct BatchBuffers {
    _Alignas(CACHE_LINE) IdVector taken;
    IdVector produced;
    size_t produced_cost;
} BatchBuffers;

struct Frontier {
    size_t batch_cost;
    BatchFunction run;
    void *context;
    BatchBuffers *buffers;
    Batch *top;
    int working;
};

Frontier *frontier_create(Worker *owner, size_t batch_cost, BatchFunction run, void *context)
{
    Frontier *frontier = NEW(owner, Frontier, 1);

    *frontier = (Frontier){batch_cost, run, context, NEW_PER_WORKER(owner, BatchBuffers), NULL, 0};
    job_begin_steps(owner->job, 0);
    return frontier;
}

/* Makes a batch of the worker's new records, for any thread to take. */
static void push_produced(Worker *worker, Frontier *frontier)
{
    BatchBuffers *own = &frontier->buffers[worker->index];
    size_t length = own->produced.count;

    if (length == 0)
        return;

    Batch *batch = job_alloc(worker, sizeof(Batch) + length * sizeof(uint32_t), 1);
    *batch = (Batch){NULL, own->produced_cost, length};
    memcpy(batch->records, own->produced.data, length * sizeof(uint32_t));
    own->produced.count = 0;
    own->produced_cost = 0;
    worker->job->steps_total++;

    job_lock(worker->job);
    batch->below = frontier->top;
    frontier->top = batch;
    job_wake_all(worker->job);
    job_unlock(worker->job);
}

uint32_t *frontier_put(Worker *worker, Frontier *frontier, size_t ids, size_t cost)
{
    BatchBuffers *own = &frontier->buffers[worker->index];

    if (own->produced_cost + cost > frontier->batch_cost)
        push_produced(worker, frontier);
    own->produced_cost += cost;
    job_tick(worker, 20 + ids);
    return VECTOR_EXTEND(worker, &own->produced, ids);
}

/* Takes as many batches as fit into one. Returns false when the search is over. */
static bool take(Worker *worker, Frontier *frontier, IdVector *records)
{
    job_lock(worker->job);
    while (!frontier->top && frontier->working > 0)
        job_wait(worker);

    Batch *batch = frontier->top;
    if (batch) {
        size_t cost = 0;

        do {
            cost += frontier->top->cost;
            frontier->top = frontier->top->below;
        } while (frontier->top && cost + frontier->top->cost <= frontier->batch_cost);
        frontier->working++;
    }

    const Batch *rest = frontier->top;
    job_unlock(worker->job);

    records->count = 0;
    while (batch != rest) {
        Batch *below = batch->below;

        memcpy(VECTOR_EXTEND(worker, records, batch->length), batch->records,
               batch->length * sizeof(uint32_t));
        job_free(worker, batch);
        job_step_done(worker->job);
        batch = below;
    }
    return records->count > 0;
}

/*
 * An empty stack ends the search only when no thread is working, as a running batch may add more.
 */
static void expand(Worker *worker, void *argument)
{
    Frontier *frontier = argument;
    IdVector *records = &frontier->buffers[worker->index].taken;

    while (take(worker, frontier, records)) {
        frontier->run(worker, frontier->context, records->data, records->data + records->count);
        push_produced(worker, frontier);
        job_lock(worker->job);
        if (--frontier->working == 0)
            job_wake_all(worker->job);
        job_unlock(worker->job);
        job_poll(worker);
    }
}

void frontier_run(Worker *owner, Frontier *frontier)
{
    push_produced(owner, frontier);
    threads_run(owner, MAX_THREADS, expand, frontier);
}
