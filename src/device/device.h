/*
 * A job's devices. Each has one pool of memory: resident data at the bottom, and above it the
 * arrays of the batch that is running. Every call fails the job if the device does.
 */
#ifndef PG_MINE_DEVICE_H
#define PG_MINE_DEVICE_H

#include "base/vector.h"
#include "device/driver.h"

/* What the arrays of a pool may lose to alignment, in all. */
#define POOL_SLACK (8 * KILOBYTE)

struct Device {
    Lane lane;
    const Driver *driver;
    bool is_cpu; /* it reads the host's memory in place */
    size_t limit;
    size_t reserved;
    size_t used;
    size_t resident;
    bool busy;
};

typedef VECTOR(Hit) HitVector;

/* Opens a device for each listed GPU. */
void devices_open_gpus(Worker *owner);
/* Opens a device for each thread, which runs the kernels itself. */
void devices_open_cpu(Worker *owner);
void devices_close(Job *job);

/* The most that each device can reserve. */
size_t devices_limit(const Job *job);
/* Replaces each device's pool by an empty one. */
void devices_reserve(Worker *owner, size_t bytes);

void *device_take(Worker *worker, Device *device, size_t bytes);
void *device_take_zeroed(Worker *worker, Device *device, size_t bytes);
void device_upload(Worker *worker, Device *device, void *to, HostRows from);

/* Makes host data readable by kernels, and returns its address there. */
const void *device_place(Worker *worker, Device *device, const void *from, size_t bytes);

void device_launch(Worker *worker, Device *device, Launch launch);
void device_wait(Worker *worker, Device *device);
/* Waits for the work before it. */
void device_fetch(Worker *worker, Device *device, void *to, const void *from, size_t bytes);

/* Waits for any free device. Releasing it drops all that was taken in between. */
Device *device_acquire(Worker *worker);
void device_release(Worker *worker, Device *device);

/* The pool space that `cells` counts and their selection need. */
size_t tally_bytes(size_t cells);

/* How many cells a batch may have, so that all threads' batches fit the host, or both sides. */
size_t host_cell_limit(Worker *owner, size_t wanted);
size_t tally_cell_limit(Worker *owner, size_t wanted);

/* Replaces `hits` by the cells that reach `min_count`, in order, using what room is left. */
void device_select(Worker *worker, Device *device, const uint32_t *counts, size_t cells,
                   uint32_t min_count, HitVector *hits);

#endif
