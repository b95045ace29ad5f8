/* Pools, transfers and turn-taking on top of a driver. */
#include "device/device.h"

#include <stdio.h>
#include <time.h>

#include "base/fault.h"
#include "runtime/threads.h"
#include "device/startup.h"

#define POOL_ALIGNMENT 256
#define PARALLEL_UPLOAD_FROM_BYTES (24 * MEGABYTE)
#define SPIN_SECONDS 2e-3
#define NAP_NANOSECONDS 50000

/*
 * A GPU's driver may start threads in any call, which must not get the backend's signals. Helpers
 * have them blocked anyway, and the CPU's driver may unwind, which would leave them blocked.
 */
#define TRY_CALL(status, caller, device, call, ...)                                                \
    do {                                                                                           \
        sigset_t saved_;                                                                           \
        bool masked_ = (caller)->index == 0 && !(device)->driver->is_host;                         \
        if (!(device)->is_cpu && fault_strikes(FAULT_DEVICE))                                      \
            job_fail(caller, MINE_DEVICE_FAILED, "injected fault");                                \
        (device)->lane.worker = (caller);                                                          \
        if (masked_)                                                                               \
            signals_block(&saved_);                                                                \
        (status) = (device)->driver->call(&(device)->lane, ##__VA_ARGS__);                         \
        if (masked_)                                                                               \
            signals_restore(&saved_);                                                              \
    } while (0)

/* Calls the driver, and fails the job with its message if the call fails. */
#define CALL(caller, device, ...)                                                                  \
    do {                                                                                           \
        MineStatus status_;                                                                        \
        TRY_CALL(status_, caller, device, __VA_ARGS__);                                            \
        if (status_ != MINE_OK)                                                                    \
            job_fail(caller, status_, (device)->lane.message);                                     \
    } while (0)

/*
 * For the calls that may find the lane busy. They are repeated, with a poll between, so that a
 * cancel is seen.
 */
#define QUEUE(caller, device, ...)                                                                 \
    do {                                                                                           \
        CALL(caller, device, __VA_ARGS__);                                                         \
        if ((device)->lane.is_busy)                                                                \
            job_poll(caller);                                                                      \
    } while ((device)->lane.is_busy)

static void create_devices(Worker *owner, int count)
{
    assert(owner->job->device_count == 0);
    owner->job->devices = NEW(owner, Device, count);
    owner->job->close_devices = devices_close;
}

/* A card that is listed several times shares its memory among its devices. */
static size_t limit_of(const Device *device, const JobOptions *options, const CardList *list,
                       int card_id)
{
    size_t wanted = options->gpu_memory_limit;
    size_t free_bytes = device->lane.free_bytes;
    size_t sharers = 0;

    for (int i = 0; i < list->count; i++)
        sharers += list->cards[i].id == card_id;
    return (wanted > 0 ? MIN(wanted, free_bytes) : free_bytes / 2) / MAX(sharers, 1);
}

void devices_open_gpus(Worker *owner)
{
    Job *job = owner->job;

    job->gpu_openings++;

    CardList list = gpu_require_cards(owner);
    MineStatus status = MINE_DEVICE_MISSING;

    create_devices(owner, list.count);
    for (int i = 0; i < list.count; i++) {
        Device *device = &job->devices[job->device_count];

        *device = (Device){{list.cards[i].number, i}, list.cards[i].driver, job->device_count};
        device->lane.costs = device->driver->costs;
        TRY_CALL(status, owner, device, open);
        device->limit = limit_of(device, &job->options, &list, list.cards[i].id);
        job->device_count += status == MINE_OK;
    }
    if (job->device_count == 0)
        job_fail(owner, status, job->devices[0].lane.message);
    job->used_gpu = true;
    job->used_opencl = job->devices[0].driver == &opencl_driver;
}

void devices_open_cpu(Worker *owner)
{
    Job *job = owner->job;

    create_devices(owner, job->threads);
    for (; job->device_count < job->threads; job->device_count++) {
        Device *device = &job->devices[job->device_count];

        *device = (Device){{0}, &host_driver, job->device_count, .is_cpu = true, .limit = SIZE_MAX};
        device->lane.costs = host_driver.costs;
        CALL(owner, device, open);
    }
}

/* The last device takes the closed one's place. */
static void close_device(Job *job, int index)
{
    Device *device = &job->devices[index];
    sigset_t saved;

    signals_block(&saved);
    device->driver->close(&device->lane);
    signals_restore(&saved);
    *device = job->devices[--job->device_count];
    device->index = index;
}

void devices_close(Job *job)
{
    while (job->device_count > 0)
        close_device(job, job->device_count - 1);
}

bool devices_have_kernel(const Job *job, const Kernel *kernel)
{
    for (const Device *device = job->devices; device < job->devices + job->device_count; device++)
        if (device->driver->has_kernel && !device->driver->has_kernel(&device->lane, kernel))
            return false;
    return true;
}

size_t devices_limit(const Job *job)
{
    size_t limit = 0;

    for (int i = 0; i < job->device_count; i++)
        limit = MAX(limit, job->devices[i].limit);
    return limit;
}

static MineStatus report_as_full(Device *device, size_t needed, size_t limit)
{
    snprintf(device->lane.message, sizeof device->lane.message,
             "the job needs %zu kB and may use %zu kB", divide_up(needed, KILOBYTE),
             limit / KILOBYTE);
    return MINE_DEVICE_FULL;
}

void devices_reserve(Worker *owner, size_t bytes)
{
    Job *job = owner->job;

    bytes += POOL_SLACK;
    for (int i = job->device_count; i-- > 0;) {
        Device *device = &job->devices[i];
        MineStatus status;

        if (bytes > device->limit)
            status = report_as_full(device, bytes, device->limit);
        else
            TRY_CALL(status, owner, device, reserve, bytes);
        device->reserved = bytes;
        device->used = 0;
        /* A card that is too full is left out, as long as another remains. */
        if (status == MINE_DEVICE_FULL && job->device_count > 1)
            close_device(job, i);
        else if (status != MINE_OK)
            job_fail(owner, status, device->lane.message);
    }
}

PoolOffset device_take(Worker *worker, Device *device, size_t bytes)
{
    size_t start = round_up(device->used, POOL_ALIGNMENT);

    if (start + bytes > device->reserved)
        job_fail(worker, report_as_full(device, start + bytes, device->reserved),
                 device->lane.message);
    device->used = start + bytes;
    return (PoolOffset)start;
}

static void zero_on_host(Worker *worker, const void *argument)
{
    const ZeroLaunch *launch = argument;

    memset(AT(launch, memory), 0, launch->bytes);
    job_tick(worker, launch->bytes / 16);
}

void device_zero(Worker *worker, Device *device, PoolOffset place, size_t bytes)
{
    static const Kernel zero_kernel = {"zero", zero_on_host};
    ZeroLaunch launch = {.memory = {place}, .bytes = bytes};

    QUEUE(worker, device, launch, &zero_kernel, &launch);
}

PoolOffset device_take_zeroed(Worker *worker, Device *device, size_t bytes)
{
    PoolOffset place = device_take(worker, device, bytes);

    device_zero(worker, device, place, bytes);
    return place;
}

void device_upload(Worker *worker, Device *device, PoolOffset to, HostRows from)
{
    size_t together = MAX(STAGING_BYTES / MAX(from.bytes, 1), 1);

    assert((size_t)to + from.count * from.bytes <= device->reserved);
    for (size_t row = 0; row < from.count; row += together) {
        for (size_t done = 0; done < from.bytes; done += STAGING_BYTES) {
            PoolOffset place = to + row * from.bytes + done;
            HostRows piece = {from.first + row * from.stride + done,
                              MIN(STAGING_BYTES, from.bytes - done),
                              MIN(together, from.count - row), from.stride};

            QUEUE(worker, device, upload, place, piece);
            job_tick(worker, piece.count * piece.bytes / 8);
        }
    }
}

PoolOffset device_place(Worker *worker, Device *device, const void *from, size_t bytes)
{
    if (device->is_cpu)
        /* The CPU needs no copy: its offsets can point anywhere in the process. */
        return from ? (PoolOffset)((uintptr_t)from - (uintptr_t)device->lane.pool) : 0;

    PoolOffset to = device_take(worker, device, bytes);
    device_upload(worker, device, to, (HostRows){from, bytes, 1, bytes});
    return to;
}

typedef struct LargeUpload {
    const Device *device;
    PoolOffset to;
    const char *from;
    size_t bytes;
    atomic_size_t next;
} LargeUpload;

/* Each thread uploads through a copy of the Device, which names a staging buffer of its own. */
static void upload_pieces(Worker *worker, void *argument)
{
    LargeUpload *upload = argument;
    Device own = *upload->device;

    own.lane.uploader = worker->index;
    for (size_t at; (at = atomic_fetch_add(&upload->next, STAGING_BYTES)) < upload->bytes;)
        device_upload(worker, &own, upload->to + (PoolOffset)at,
                      (HostRows){upload->from + at, MIN(STAGING_BYTES, upload->bytes - at), 1});
}

/* One thread cannot copy into pinned memory as fast as the bus takes it from there. */
PoolOffset device_place_large(Worker *owner, Device *device, const void *from, size_t bytes)
{
    if (device->is_cpu || bytes < PARALLEL_UPLOAD_FROM_BYTES)
        return device_place(owner, device, from, bytes);

    LargeUpload upload = {device, device_take(owner, device, bytes), from, bytes};
    threads_run(owner, MOST_UPLOADERS, upload_pieces, &upload);
    return upload.to;
}

void device_launch(Worker *worker, Device *device, const Kernel *kernel, void *launch)
{
    QUEUE(worker, device, launch, kernel, launch);
    if (!device->is_cpu)
        worker->job->gpu_launches++;
}

/* A short kernel is awaited by spinning, as waking from a nap takes longer than it does. */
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

void device_fetch(Worker *worker, Device *device, void *to, PoolOffset from, size_t bytes)
{
    device_wait(worker, device);
    for (size_t done = 0; done < bytes; done += STAGING_BYTES)
        CALL(worker, device, fetch, (char *)to + done, from + done,
             MIN(STAGING_BYTES, bytes - done));
}

/*
 * Takes the first free one of `count` devices from `first` on, and waits if all are busy. What the
 * taker puts in the pool goes again when it releases the device.
 */
static Device *acquire_among(Worker *worker, int first, int count)
{
    Job *job = worker->job;

    job_lock(job);
    for (;; job_wait(worker)) {
        for (int i = 0; i < count; i++) {
            Device *device = &job->devices[(first + i) % job->device_count];

            if (!device->busy) {
                device->busy = true;
                job_unlock(job);
                device->resident = device->used;
                return device;
            }
        }
    }
}

Device *device_acquire(Worker *worker)
{
    return acquire_among(worker, worker->index, worker->job->device_count);
}

Device *device_acquire_one(Worker *worker, int index)
{
    return acquire_among(worker, index, 1);
}

void device_release(Worker *worker, Device *device)
{
    assert(device->busy);
    device->used = device->resident;
    job_lock(worker->job);
    device->busy = false;
    job_wake_all(worker->job);
    job_unlock(worker->job);
}
