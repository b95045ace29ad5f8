/* Parcels of rows on their way to the owner. */
#include "base/outbox.h"

#define PARCEL_BYTES (48 * KILOBYTE)
#define QUEUED_PER_THREAD 2

void outbox_init(Worker *owner, Outbox *outbox, void (*deliver)(void *, const Parcel *),
                 void *context)
{
    OutboxSlot *filling = NEW_PER_WORKER(owner, OutboxSlot);

    *outbox =
        (Outbox){.job = owner->job, .deliver = deliver, .context = context, .filling = filling};
}

static void deliver(Outbox *outbox, Parcel *parcel)
{
    uint64_t limit = outbox->job->options.max_results;

    if (limit > 0 && outbox->delivered + parcel->rows > limit)
        job_fail(job_owner(outbox->job), MINE_RESULT_LIMIT, NULL);
    outbox->deliver(outbox->context, parcel);
    outbox->delivered += parcel->rows;
    parcel->used = 0;
    parcel->rows = 0;
}

/* Queues a full parcel, and returns a spare one if there is any. */
static Parcel *exchange(Worker *worker, Outbox *outbox, Parcel *full)
{
    Job *job = worker->job;

    job_lock(job);
    while (outbox->queued >= QUEUED_PER_THREAD * job->threads)
        job_wait(worker);
    full->next = outbox->queue;
    outbox->queue = full;
    outbox->queued++;
    job_wake_owner(job);

    Parcel *spare = outbox->spare;
    if (spare)
        outbox->spare = spare->next;
    job_unlock(job);
    return spare;
}

Parcel *outbox_next_parcel(Worker *worker, Outbox *outbox, size_t bytes)
{
    Parcel *parcel = outbox->filling[worker->index].parcel;

    if (parcel && worker->index == 0)
        deliver(outbox, parcel);
    else if (parcel)
        parcel = exchange(worker, outbox, parcel);
    if (!parcel || parcel->capacity < bytes) {
        size_t capacity = MAX(bytes, PARCEL_BYTES);

        job_free(worker, parcel);
        parcel = job_alloc(worker, sizeof(Parcel) + capacity, 1);
        *parcel = (Parcel){.capacity = capacity};
    }
    outbox->filling[worker->index].parcel = parcel;
    job_poll(worker);
    return parcel;
}

static void drain_once(Outbox *outbox)
{
    Job *job = outbox->job;

    job_lock(job);
    Parcel *first = outbox->queue;
    outbox->queue = NULL;
    outbox->queued = 0;
    job_wake_all(job);
    job_unlock(job);

    Parcel *last = NULL;
    for (Parcel *parcel = first; parcel; parcel = parcel->next) {
        deliver(outbox, parcel);
        last = parcel;
    }
    if (last) {
        job_lock(job);
        last->next = outbox->spare;
        outbox->spare = first;
        job_unlock(job);
    }
}

void outbox_drain(Outbox *outbox)
{
    /* Writing is the one serial step, so it comes before the owner's own mining, for a while. */
    for (int round = 0; round < 4 && outbox->queued > 0; round++)
        drain_once(outbox);
}

void outbox_flush(Outbox *outbox)
{
    outbox_drain(outbox);
    for (int i = 0; i < outbox->job->threads; i++)
        if (outbox->filling[i].parcel)
            deliver(outbox, outbox->filling[i].parcel);
}

void outbox_reset(Outbox *outbox)
{
    memset(outbox->filling, 0, (size_t)outbox->job->threads * sizeof(OutboxSlot));
    outbox->queue = NULL;
    outbox->spare = NULL;
    outbox->queued = 0;
    outbox->delivered = 0;
}
