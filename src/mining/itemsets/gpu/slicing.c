/* Batches for the slicing kernel. */
#include "mining/itemsets/gpu/slicing.h"

#define MOST_BATCH_CELLS MEGABYTE

/* Keeps a launch to a few milliseconds. */
#define SLICES_PER_LAUNCH (128 * MEGABYTE)

SliceCounter *slice_counter_create(Worker *owner, const Root *root)
{
    SliceCounter *counter = NEW(owner, SliceCounter, 1);
    bool on_cpu = owner->job->devices[0].is_cpu;
    size_t wanted = tally_cell_limit(owner, on_cpu ? MOST_BATCH_CELLS / 32 : MOST_BATCH_CELLS);
    size_t cells = MAX(wanted, root->column_count);

    /* A row's candidates must fit. No level is deeper than 64, as it would need 2^64 itemsets. */
    size_t ids = MAX(2 * cells, root->column_count * MIN(root->column_count, (size_t)64));
    size_t placed =
        (root->occurrences + root->column_count + 1 + ids + cells + 1) * sizeof(uint32_t);

    *counter = (SliceCounter){root, 2 * cells, tally_bytes(cells) + (on_cpu ? 0 : placed), NULL,
                              NEW_PER_WORKER(owner, SliceBatch)};
    return counter;
}

InvertedIndex slice_counter_tids(Worker *owner, SliceCounter *counter)
{
    if (!counter->tids.starts)
        counter->tids = view_invert(owner, &counter->root->columns);
    return counter->tids;
}

void slice_counter_upload(Worker *owner, SliceCounter *counter)
{
    Job *job = owner->job;
    const Root *root = counter->root;

    if (counter->resident)
        return;

    InvertedIndex index = slice_counter_tids(owner, counter);
    counter->resident = NEW_ZEROED(owner, SliceLaunch, job->device_count);
    for (int i = 0; i < job->device_count; i++) {
        counter->resident[i].starts.offset = device_place(
            owner, &job->devices[i], index.starts, (root->column_count + 1) * sizeof(uint32_t));
        counter->resident[i].baskets.offset = device_place(owner, &job->devices[i], index.lists,
                                                           root->occurrences * sizeof(uint32_t));
    }
}

void slice_batch_count(Worker *worker, const SliceCounter *counter, uint32_t length,
                       uint32_t min_count)
{
    SliceBatch *batch = &counter->batches[worker->index];
    size_t count = batch->candidates.count / length;

    batch->hits.count = 0;
    if (count == 0)
        return;

    /* The sum may wrap around, since a launch uses only differences within its own part. */
    uint32_t *first_slices = VECTOR_RESERVE(worker, &batch->first_slices, count + 1);
    first_slices[0] = 0;
    for (size_t i = 0; i < count; i++)
        first_slices[i + 1] =
            first_slices[i] +
            counter->root->columns.item_counts[batch->candidates.data[i * length]];

    Device *device = device_acquire(worker);
    SliceLaunch launch = counter->resident[device->index];
    PoolOffset counts = device_take_zeroed(worker, device, count * sizeof(uint32_t));
    PoolOffset candidates =
        device_place(worker, device, batch->candidates.data, count * length * sizeof(uint32_t));
    PoolOffset slices = device_place(worker, device, first_slices, (count + 1) * sizeof(uint32_t));

    launch.length = length;
    for (size_t begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && first_slices[end] - first_slices[begin] < SLICES_PER_LAUNCH)
            end++;
        launch.candidates.offset = candidates + begin * length * sizeof(uint32_t);
        launch.first_slices.offset = slices + begin * sizeof(uint32_t);
        launch.counts.offset = counts + begin * sizeof(uint32_t);
        launch.candidate_count = (uint32_t)(end - begin);
        launch.slice_count = first_slices[end] - first_slices[begin];
        device_wait(worker, device);
        device_launch(worker, device, &slices_kernel, &launch);
    }
    device_select(worker, device, counts, count, min_count, &batch->hits);
    device_release(worker, device);
}
