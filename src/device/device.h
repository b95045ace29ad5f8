/*
 * A job's devices. Each has one pool of memory: resident data at the bottom, and above it the
 * arrays of the batch that is running. A device that cannot be opened or is too full is left out
 * while others remain. After that, every call fails the job if its device fails.
 */
#pragma once

#include "device/driver.h"
#include "runtime/job.h"

/* What the arrays of a pool may lose to alignment, in all. */
#define POOL_SLACK (8 * KILOBYTE)

typedef struct Device {
    Lane lane;
    const Driver *driver;
    int index;       /* among the job's devices */
    bool is_cpu;     /* it reads the host's memory in place */
    size_t limit;    /* the largest pool that it may have */
    size_t reserved; /* the size of its pool */
    size_t used;
    size_t resident; /* what stays used when the running batch ends */
    bool busy;
} Device;

/* Opens a device for each listed GPU. */
void devices_open_gpus(Worker *owner);
/* Opens a device for each thread, which runs the kernels itself. */
void devices_open_cpu(Worker *owner);
void devices_close(Job *job);

bool devices_have_kernel(const Job *job, const Kernel *kernel);

/* The most that any device can reserve. */
size_t devices_limit(const Job *job);
/* Replaces each device's pool by an empty one. Devices may be left out, and indexes change. */
void devices_reserve(Worker *owner, size_t bytes);

static inline size_t device_room(const Device *device)
{
    return device->reserved - device->used;
}

PoolOffset device_take(Worker *worker, Device *device, size_t bytes);
PoolOffset device_take_zeroed(Worker *worker, Device *device, size_t bytes);
void device_zero(Worker *worker, Device *device, PoolOffset place, size_t bytes);
void device_upload(Worker *worker, Device *device, PoolOffset to, HostRows from);

/* Makes host data readable by kernels. */
PoolOffset device_place(Worker *worker, Device *device, const void *from, size_t bytes);

/* The same on several threads, and so not within a parallel region. */
PoolOffset device_place_large(Worker *owner, Device *device, const void *from, size_t bytes);

/* Queues a kernel. `launch` is the kernel's own struct, and may be reused on return. */
void device_launch(Worker *worker, Device *device, const Kernel *kernel, void *launch);
void device_wait(Worker *worker, Device *device);
/* Waits for the work before it. */
void device_fetch(Worker *worker, Device *device, void *to, PoolOffset from, size_t bytes);

/* Waits for any free device, or for one. Releasing it drops all that was taken in between. */
Device *device_acquire(Worker *worker);
Device *device_acquire_one(Worker *worker, int index);
void device_release(Worker *worker, Device *device);
