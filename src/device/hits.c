/* Sizes batches by their cells, and selects hits in as many pieces as the pool's room demands. */
#include "device/hits.h"

/* What a cell of a batch costs on the host: its hit, and the work that follows from it. */
#define HOST_BYTES_PER_CELL 128

static void select_on_host(Worker *worker, const void *argument)
{
    const SelectLaunch *launch = argument;
    const uint32_t *counts = AT(launch, counts);
    Hit *hits = AT(launch, hits);
    uint32_t found = 0;

    for (uint32_t cell = 0; cell < launch->cells; cell++)
        if (counts[cell] >= launch->min_count)
            hits[found++] = (Hit){cell, counts[cell]};
    *AT(launch, hit_count) = found;
    job_tick(worker, launch->cells);
}

static void sums_on_host(Worker *worker, const void *argument)
{
    const SumsLaunch *launch = argument;
    Sums total = {0, 0};

    for (Sums *sums = AT(launch, sums); sums < AT(launch, sums) + launch->count; sums++) {
        Sums own = *sums;

        *sums = total;
        total = (Sums){total.first + own.first, total.second + own.second};
    }
    job_tick(worker, launch->count);
}

const Kernel select_kernel = {"select", select_on_host};
const Kernel sums_kernel = {"sums", sums_on_host};

size_t tally_bytes(size_t cells)
{
    return cells * (sizeof(uint32_t) + sizeof(Hit)) + SELECT_SCRATCH_BYTES;
}

size_t host_cell_limit(Worker *owner, size_t wanted)
{
    return MIN(wanted, job_room(owner) / HOST_BYTES_PER_CELL / (size_t)owner->job->threads);
}

size_t tally_cell_limit(Worker *owner, size_t wanted)
{
    return MIN(host_cell_limit(owner, wanted), devices_limit(owner->job) / 64);
}

void device_select(Worker *worker, Device *device, PoolOffset counts, size_t cells,
                   uint32_t min_count, HitVector *hits)
{
    SelectLaunch launch = {.min_count = min_count};

    launch.hit_count.offset = device_take(worker, device, sizeof(uint32_t));
    launch.scratch.offset = device_take(worker, device, SELECT_SCRATCH_BYTES);

    size_t most = CLAMP(device_room(device) / sizeof(Hit), 1, MIN(cells, MAX_SELECT_CELLS));
    launch.hits.offset = device_take(worker, device, most * sizeof(Hit));
    hits->count = 0;
    for (size_t first = 0; first < cells; first += most) {
        uint32_t count;

        launch.counts.offset = counts + first * sizeof(uint32_t);
        launch.cells = (uint32_t)MIN(cells - first, most);
        device_launch(worker, device, &select_kernel, &launch);
        device_fetch(worker, device, &count, launch.hit_count.offset, sizeof count);

        Hit *added = VECTOR_EXTEND(worker, hits, count);
        device_fetch(worker, device, added, launch.hits.offset, count * sizeof(Hit));
        for (uint32_t i = 0; first > 0 && i < count; i++)
            added[i].cell += (uint32_t)first;
    }
}
