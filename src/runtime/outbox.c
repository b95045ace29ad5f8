/* The queue of full parcels, and the spare ones that go back to the helpers. */
#include "runtime/outbox.h"

#define PARCEL_BYTES (48 * KILOBYTE)
#define QUEUED_PER_THREAD 2

/* Delivering is the one serial step, so it comes before the owner's own mining, for a while. */
#define MOST_DRAINS_AT_ONCE 4

Parcel *parcel_create(Worker *worker, size_t capacity)
{
    MineStatus status;
    Parcel *parcel =
        budget_alloc(&worker->job->outbox.parcels, sizeof *parcel + capacity, false, &status);

    if (!parcel)
        job_fail(worker, status, NULL);
    *parcel = (Parcel){.capacity = capacity, .part = NO_ID};
    return parcel;
}

void parcel_free(Worker *worker, Parcel *parcel)
{
    budget_free(&worker->job->outbox.parcels, parcel);
}

static void deliver(Worker *owner, Parcel *parcel)
{
    Job *job = owner->job;
    OutputMark *delivered = &job->outbox.delivered;

    if (parcel->rows == 0)
        return;
    if (job->options.max_results > 0 && delivered->rows + parcel->rows > job->options.max_results) {
        if (parcel->part != NO_ID)
            job->part = parcel->part;
        job_fail(owner, MINE_RESULT_LIMIT, NULL);
    }
    job->hooks.deliver(job->hooks.context, parcel);
    delivered->parcels++;
    delivered->rows += parcel->rows;
    parcel->used = 0;
    parcel->rows = 0;
}

/* Queues a helper's parcel, and gives it a spare one if there is any. */
static void exchange_parcel(Worker *helper)
{
    Job *job = helper->job;
    Outbox *outbox = &job->outbox;

    job_lock(job);
    while (outbox->queued >= QUEUED_PER_THREAD * job->threads)
        job_wait(helper);
    helper->parcel->next = outbox->queue;
    outbox->queue = helper->parcel;
    outbox->queued++;
    job_wake_owner(job);
    helper->parcel = outbox->spare;
    if (outbox->spare)
        outbox->spare = outbox->spare->next;
    job_unlock(job);
}

void outbox_next_parcel(Worker *worker, size_t bytes)
{
    if (worker->parcel && worker->index == 0)
        deliver(worker, worker->parcel);
    else if (worker->parcel)
        exchange_parcel(worker);
    if (!worker->parcel || worker->parcel->capacity < bytes) {
        parcel_free(worker, worker->parcel);
        worker->parcel = NULL;
        worker->parcel = parcel_create(worker, MAX(bytes, PARCEL_BYTES));
    }
    job_poll(worker);
}

/* Each parcel is on a list of the outbox at every moment, in case delivering it fails. */
static void drain_once(Worker *owner)
{
    Job *job = owner->job;
    Outbox *outbox = &job->outbox;
    Parcel *last = NULL;

    job_lock(job);
    outbox->draining = outbox->queue;
    outbox->queue = NULL;
    outbox->queued = 0;
    job_wake_all(job);
    job_unlock(job);

    for (Parcel *parcel = outbox->draining; parcel; parcel = parcel->next)
        deliver(owner, last = parcel);
    if (last) {
        job_lock(job);
        last->next = outbox->spare;
        outbox->spare = outbox->draining;
        outbox->draining = NULL;
        job_unlock(job);
    }
}

void outbox_drain(Worker *owner)
{
    for (int round = 0; round < MOST_DRAINS_AT_ONCE && owner->job->outbox.queued > 0; round++)
        drain_once(owner);
}

void outbox_flush(Worker *owner)
{
    Job *job = owner->job;

    outbox_drain(owner);
    for (int i = 0; i < job->threads; i++)
        if (job->workers[i].parcel)
            deliver(owner, job->workers[i].parcel);
}

static void free_parcels(Worker *owner, Parcel **list)
{
    while (*list) {
        Parcel *parcel = *list;

        *list = parcel->next;
        parcel_free(owner, parcel);
    }
}

void outbox_retract(Worker *owner, OutputMark mark)
{
    Job *job = owner->job;
    Outbox *outbox = &job->outbox;

    for (int i = 0; i < job->threads; i++) {
        parcel_free(owner, job->workers[i].parcel);
        job->workers[i].parcel = NULL;
    }
    free_parcels(owner, &outbox->queue);
    free_parcels(owner, &outbox->draining);
    free_parcels(owner, &outbox->spare);
    outbox->queued = 0;
    if (outbox->delivered.parcels > mark.parcels)
        job->hooks.retract(job->hooks.context, mark.parcels);
    outbox->delivered = mark;
}
