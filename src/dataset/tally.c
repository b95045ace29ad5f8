/* The threads' tallies, and their sum. */
#include "dataset/tally.h"

#include "runtime/threads.h"

#define LISTS_PER_RANGE 2048

void tally_prepare(Worker *worker, Tally *tally, size_t id_count, size_t steps)
{
    if (!tally->ids)
        tally->ids = NEW_ZEROED(worker, IdTally, id_count);
    if (tally->step + steps < UINT32_MAX)
        return;
    for (size_t id = 0; id < id_count; id++)
        tally->ids[id].last_step = 0;
    tally->step = 0;
}

uint32_t *tallies_sum(Worker *owner, Tally *tallies, size_t id_count)
{
    uint32_t *counts = NEW_ZEROED(owner, uint32_t, id_count);

    for (const Tally *tally = tallies; tally < tallies + owner->job->threads; tally++) {
        if (!tally->ids)
            continue;
        for (size_t id = NULL_ID + 1; id < id_count; id++)
            counts[id] += tally->ids[id].count;
        job_free(owner, tally->ids);
        job_tick(owner, id_count);
    }
    job_free(owner, tallies);
    return counts;
}

typedef struct Counting {
    const Dataset *dataset;
    Tally *tallies; /* per worker */
} Counting;

static void count_range(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Counting *counting = argument;
    Tally *tally = &counting->tallies[worker->index];

    tally_prepare(worker, tally, counting->dataset->id_count, end - begin);
    for (size_t index = begin; index < end; index++) {
        IdList list = dataset_list(counting->dataset, index);
        uint32_t step = ++tally->step;

        for (uint32_t i = 0; i < list.length; i++)
            tally_id(&tally->ids[list_id(list, i)], step, step);
        job_tick(worker, 2 * (size_t)list.length + 2);
    }
}

uint32_t *count_ids(Worker *owner, const Dataset *dataset)
{
    Counting counting = {dataset, NEW_PER_WORKER(owner, Tally)};
    size_t id_count = dataset->id_count;

    parallel_for_within(owner, id_count * sizeof(IdTally), dataset->count, LISTS_PER_RANGE,
                        count_range, &counting);
    return tallies_sum(owner, counting.tallies, id_count);
}
