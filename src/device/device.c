/* Pools, transfers and turn-taking on top of a driver. */
#include "device/device.h"

#include <stdio.h>
#include <time.h>

#include "base/fault.h"
#include "base/pool.h"
#include "device/runtime.h"

#define POOL_ALIGNMENT 256
#define SPIN_SECONDS 2e-3
#define NAP_NANOSECONDS 50000

/* What a cell of a batch costs on the host: its hit, and the work that follows from it. */
#define HOST_BYTES_PER_CELL 128

static void check(Worker *worker, Device *device, MineStatus status)
{
    if (status != MINE_OK)
        job_fail(worker, status, device->lane.message);
}

/* CUDA may start threads in any call. The CPU's driver may unwind, so it is not masked. */
#define CALL(caller, device, call, ...)                                                            \
    do {                                                                                           \
        sigset_t saved_;                                                                           \
        bool masked_ = (caller)->index == 0 && (device)->driver != host_driver();                  \
        if (!(device)->is_cpu && fault_strikes(FAULT_DEVICE))                                      \
            job_fail(caller, MINE_DEVICE_FAILED, "injected fault");                                \
        (device)->lane.worker = (caller);                                                          \
        if (masked_)                                                                               \
            signals_block(&saved_);                                                                \
        MineStatus status_ = (device)->driver->call(&(device)->lane, ##__VA_ARGS__);               \
        if (masked_)                                                                               \
            signals_restore(&saved_);                                                              \
        check(caller, device, status_);                                                            \
    } while (0)

static Device *open_device(Worker *owner, const Driver *driver, int card, bool is_cpu)
{
    Job *job = owner->job;
    Device *device = &job->devices[job->device_count];

    *device = (Device){
        .lane = {.card = card, .index = job->device_count},
        .driver = driver,
        .is_cpu = is_cpu,
    };
    CALL(owner, device, open);
    job->device_count++;
    return device;
}

void devices_open_gpus(Worker *owner)
{
    Job *job = owner->job;
    CardList list = gpu_require_cards(owner);

    job->devices = NEW(owner, Device, list.count);
    for (int i = 0; i < list.count; i++) {
        Device *device = open_device(owner, gpu_driver(&job->options), list.cards[i], false);
        size_t wanted = job->options.gpu_memory_limit;
        size_t free_bytes = device->lane.free_bytes;
        size_t sharers = 1;

        for (int other = 0; other < list.count; other++)
            sharers += other != i && list.cards[other] == list.cards[i];
        device->limit = (wanted > 0 ? MIN(wanted, free_bytes) : free_bytes / 2) / sharers;
    }
    job->used_gpu = true;
}

void devices_open_cpu(Worker *owner)
{
    Job *job = owner->job;

    job->devices = NEW(owner, Device, job->threads);
    for (int i = 0; i < job->threads; i++)
        open_device(owner, host_driver(), 0, true)->limit = SIZE_MAX;
}

void devices_close(Job *job)
{
    sigset_t saved;

    if (job->device_count == 0)
        return;
    signals_block(&saved);
    for (int i = 0; i < job->device_count; i++)
        job->devices[i].driver->close(&job->devices[i].lane);
    signals_restore(&saved);
    job->device_count = 0;
}

size_t devices_limit(const Job *job)
{
    size_t limit = SIZE_MAX;

    for (int i = 0; i < job->device_count; i++)
        limit = MIN(limit, job->devices[i].limit);
    return limit;
}

static _Noreturn void fail_as_full(Worker *worker, size_t needed, size_t limit)
{
    char detail[DRIVER_MESSAGE_SIZE];

    snprintf(detail, sizeof detail, "the job needs %zu kB and may use %zu kB",
             divide_up(needed, KILOBYTE), limit / KILOBYTE);
    job_fail(worker, MINE_DEVICE_FULL, detail);
}

void devices_reserve(Worker *owner, size_t bytes)
{
    Job *job = owner->job;

    bytes += POOL_SLACK;
    if (bytes > devices_limit(job))
        fail_as_full(owner, bytes, devices_limit(job));
    for (int i = 0; i < job->device_count; i++) {
        CALL(owner, &job->devices[i], reserve, bytes);
        job->devices[i].reserved = bytes;
        job->devices[i].used = 0;
    }
}

void *device_take(Worker *worker, Device *device, size_t bytes)
{
    size_t start = round_up(device->used, POOL_ALIGNMENT);

    if (start + bytes > device->reserved)
        fail_as_full(worker, start + bytes, device->reserved);
    device->used = start + bytes;
    return device->lane.pool + start;
}

void *device_take_zeroed(Worker *worker, Device *device, size_t bytes)
{
    void *memory = device_take(worker, device, bytes);

    device_launch(worker, device, (Launch){KERNEL_ZERO, .zero = {memory, bytes}});
    return memory;
}

void device_upload(Worker *worker, Device *device, void *to, HostRows from)
{
    size_t together = MAX(STAGING_BYTES / MAX(from.bytes, 1), 1);

    for (size_t row = 0; row < from.count; row += together) {
        for (size_t done = 0; done < from.bytes; done += STAGING_BYTES) {
            void *place = (char *)to + row * from.bytes + done;
            HostRows piece = {from.first + row * from.stride + done,
                              MIN(STAGING_BYTES, from.bytes - done),
                              MIN(together, from.count - row), from.stride};

            CALL(worker, device, upload, &place, piece);
            job_tick(worker, piece.count * piece.bytes / 8);
        }
    }
}

const void *device_place(Worker *worker, Device *device, const void *from, size_t bytes)
{
    if (device->is_cpu)
        return from;

    void *to = device_take(worker, device, bytes);
    HostRows whole = {from, bytes, 1, bytes};
    if (device->lane.transfer == TRANSFER_MAPPED)
        CALL(worker, device, upload, &to, whole);
    else
        device_upload(worker, device, to, whole);
    return to;
}

void device_launch(Worker *worker, Device *device, Launch launch)
{
    CALL(worker, device, launch, &launch);
    if (!device->is_cpu && launch.kind != KERNEL_ZERO)
        worker->job->gpu_launches++;
}

void device_wait(Worker *worker, Device *device)
{
    double start = clock_seconds();

    for (bool idle = false;;) {
        CALL(worker, device, poll, &idle);
        if (idle)
            return;
        job_poll(worker);
        if (clock_seconds() - start > SPIN_SECONDS)
            nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
    }
}

void device_fetch(Worker *worker, Device *device, void *to, const void *from, size_t bytes)
{
    device_wait(worker, device);
    for (size_t done = 0; done < bytes; done += STAGING_BYTES)
        CALL(worker, device, fetch, (char *)to + done, (const char *)from + done,
             MIN(STAGING_BYTES, bytes - done));
}

Device *device_acquire(Worker *worker)
{
    Job *job = worker->job;

    job_lock(job);
    for (;; job_wait(worker)) {
        for (int i = 0; i < job->device_count; i++) {
            Device *device = &job->devices[(worker->index + i) % job->device_count];

            if (!device->busy) {
                device->busy = true;
                job_unlock(job);
                device->resident = device->used;
                return device;
            }
        }
    }
}

void device_release(Worker *worker, Device *device)
{
    device->used = device->resident;
    job_lock(worker->job);
    device->busy = false;
    job_wake_all(worker->job);
    job_unlock(worker->job);
}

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

void device_select(Worker *worker, Device *device, const uint32_t *counts, size_t cells,
                   uint32_t min_count, HitVector *hits)
{
    uint32_t *found_count = device_take(worker, device, sizeof(uint32_t));
    void *scratch = device_take(worker, device, SELECT_SCRATCH_BYTES);
    size_t most =
        CLAMP((device->reserved - device->used) / sizeof(Hit), 1, MIN(cells, MAX_SELECT_CELLS));
    Hit *found = device_take(worker, device, most * sizeof(Hit));

    hits->count = 0;
    for (size_t first = 0; first < cells; first += most) {
        uint32_t piece = (uint32_t)MIN(cells - first, most);
        uint32_t count;

        device_launch(worker, device,
                      (Launch){KERNEL_SELECT, .select = {counts + first, piece, min_count, found,
                                                         found_count, scratch}});
        device_fetch(worker, device, &count, found_count, sizeof count);

        Hit *added = VECTOR_EXTEND(worker, hits, count);
        device_fetch(worker, device, added, found, count * sizeof(Hit));
        for (uint32_t i = 0; first > 0 && i < count; i++)
            added[i].cell += (uint32_t)first;
    }
}
