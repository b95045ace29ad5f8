/* The queue of full blocks, and the spare ones that go back to the helpers. */
#include "runtime/result_queue.h"

#define BLOCK_BYTES (48 * KILOBYTE)
/* Helpers wait once so many blocks are queued, so mining cannot outrun the backend's storing. */
#define QUEUED_PER_THREAD 2

/* Delivering is the one serial step, so it comes before the owner's own mining, for a while. */
#define MOST_DRAINS_AT_ONCE 4

RowBlock *row_block_create(Worker *worker, size_t capacity)
{
    MineStatus status;
    RowBlock *block =
        budget_alloc(&worker->job->result_queue.blocks, sizeof *block + capacity, false, &status);

    if (!block)
        job_fail(worker, status, NULL);
    *block = (RowBlock){.capacity = capacity};
    return block;
}

/* The queue is short, as helpers wait once it has a few blocks. */
static void row_block_append(RowBlock **list, RowBlock *block)
{
    while (*list)
        list = &(*list)->next;
    block->next = NULL;
    *list = block;
}

void row_block_free(Worker *worker, RowBlock *block)
{
    budget_free(&worker->job->result_queue.blocks, block);
}

/* Hands a block's rows to the server, and empties it. */
static void deliver(Worker *owner, RowBlock *block)
{
    Job *job = owner->job;
    OutputMark *delivered = &job->result_queue.delivered;

    if (block->rows == 0)
        return;
    if (job->options.max_results > 0 && delivered->rows + block->rows > job->options.max_results) {
        uint64_t heaviest = job->heaviest_part;

        /* The part whose rows have just passed the limit need not be the one to blame. */
        if (heaviest > 0 && (job->part == NO_ID || heaviest >> 32 > job->options.max_results / 2))
            job->part = (uint32_t)heaviest;
        job_fail(owner, MINE_RESULT_LIMIT, NULL);
    }
    job->hooks.deliver(job->hooks.context, block);
    delivered->blocks++;
    delivered->rows += block->rows;
    block->used = 0;
    block->rows = 0;
}

/* Queues a helper's block, and gives it a spare one if there is any. */
static void exchange_block(Worker *helper)
{
    Job *job = helper->job;
    ResultQueue *result_queue = &job->result_queue;

    job_lock(job);
    while (result_queue->queued >= QUEUED_PER_THREAD * job->threads)
        job_wait(helper);
    row_block_append(&result_queue->queue, helper->block);
    result_queue->queued++;
    job_wake_owner(job);
    helper->block = result_queue->spare;
    if (result_queue->spare)
        result_queue->spare = result_queue->spare->next;
    job_unlock(job);
}

void result_queue_next_block(Worker *worker, size_t bytes)
{
    if (worker->block && worker->index == 0)
        deliver(worker, worker->block);
    else if (worker->block)
        exchange_block(worker);
    if (!worker->block || worker->block->capacity < bytes) {
        row_block_free(worker, worker->block);
        worker->block = NULL;
        worker->block = row_block_create(worker, MAX(bytes, BLOCK_BYTES));
    }
    job_poll(worker);
}

/* Each block is on a list of the result queue at every moment, in case delivering it fails. */
static void drain_once(Worker *owner)
{
    Job *job = owner->job;
    ResultQueue *result_queue = &job->result_queue;
    RowBlock *last = NULL;

    job_lock(job);
    result_queue->draining = result_queue->queue;
    result_queue->queue = NULL;
    result_queue->queued = 0;
    job_wake_all(job);
    job_unlock(job);

    for (RowBlock *block = result_queue->draining; block; block = block->next)
        deliver(owner, last = block);
    if (last) {
        job_lock(job);
        last->next = result_queue->spare;
        result_queue->spare = result_queue->draining;
        result_queue->draining = NULL;
        job_unlock(job);
    }
}

void result_queue_drain(Worker *owner)
{
    for (int round = 0; round < MOST_DRAINS_AT_ONCE && owner->job->result_queue.queued > 0; round++)
        drain_once(owner);
}

void result_queue_flush(Worker *owner)
{
    Job *job = owner->job;

    result_queue_drain(owner);
    for (int i = 0; i < job->threads; i++)
        if (job->workers[i].block)
            deliver(owner, job->workers[i].block);
}

static void free_blocks(Worker *owner, RowBlock **list)
{
    while (*list) {
        RowBlock *block = *list;

        *list = block->next;
        row_block_free(owner, block);
    }
}

void result_queue_retract(Worker *owner, OutputMark mark)
{
    Job *job = owner->job;
    ResultQueue *result_queue = &job->result_queue;

    for (int i = 0; i < job->threads; i++) {
        row_block_free(owner, job->workers[i].block);
        job->workers[i].block = NULL;
    }
    free_blocks(owner, &result_queue->queue);
    free_blocks(owner, &result_queue->draining);
    free_blocks(owner, &result_queue->spare);
    result_queue->queued = 0;
    if (result_queue->delivered.blocks > mark.blocks)
        job->hooks.retract(job->hooks.context, mark.blocks);
    result_queue->delivered = mark;
}
