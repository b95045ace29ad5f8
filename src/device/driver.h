/*
 * The calls that a kind of device implements: CUDA, OpenCL or the CPU. A card is one physical
 * device, and a lane is one queue of work on it. A driver reports failures as a status, and never
 * unwinds.
 */
#pragma once

#include "base/status.h"
#include "device/costs.h"
#include "device/launch.h"
#include "runtime/options.h"

struct Worker;

#define DRIVER_MESSAGE_SIZE 200

/* An upload of at most this size is one transfer. */
#define STAGING_BYTES (2 * MEGABYTE)

/* So many threads may upload to one lane at once, each through a copy of it. */
#define MOST_UPLOADERS 6

/* The family that owns a kernel defines this. A GPU's driver finds its own version by the name. */
typedef struct Kernel {
    const char *name;
    void (*on_host)(struct Worker *worker, const void *launch);
} Kernel;

typedef struct CardInfo {
    char name[256];
    size_t memory_bytes;
    bool usable;
    char detail[DRIVER_MESSAGE_SIZE];
    bool is_cpu;
} CardInfo;

/* One in-order queue of work on a card, with its pool of memory. One thread uses it at a time. */
typedef struct Lane {
    int card;
    int slot; /* below MAX_LISTED_GPUS, for what the driver keeps from one job to the next */
    /* Uploads skip the pinned buffers. That is faster for pieces that are in the cache. */
    bool uploads_directly;
    struct Worker *worker; /* the thread that is using it */
    int uploader;          /* 0, except in such a copy */

    const CostProfile *costs; /* the driver's, unless it knows the card's own */
    bool is_busy;             /* an upload or a launch has done nothing, and must be tried again */
    size_t free_bytes;
    bool has_tensor_cores;
    char *pool;
    char message[DRIVER_MESSAGE_SIZE];
} Lane;

/* Pieces of host memory of one size, which a transfer puts end to end. */
typedef struct HostRows {
    const char *first;
    size_t bytes;
    size_t count;
    size_t stride;
} HostRows;

static inline void gather_rows(char *to, HostRows rows)
{
    for (size_t row = 0; row < rows.count; row++)
        memcpy(to + row * rows.bytes, rows.first + row * rows.stride, rows.bytes);
}

typedef struct Driver {
    const CostProfile *costs;

    /* It runs on the calling thread: it needs no start, and its kernels may fail the job. */
    bool is_host;

    /* With no card, says why in `message`. */
    int (*count_cards)(char *message);
    void (*describe)(int card, CardInfo *info);

    MineStatus (*open)(Lane *lane);
    MineStatus (*reserve)(Lane *lane, size_t bytes);
    /* `from` may be reused on return.  */
    MineStatus (*upload)(Lane *lane, PoolOffset to, HostRows from);
    MineStatus (*launch)(Lane *lane, const Kernel *kernel, void *launch);
    MineStatus (*poll)(Lane *lane, bool *idle);
    MineStatus (*fetch)(Lane *lane, void *to, PoolOffset from, size_t bytes);
    void (*close)(Lane *lane);

    /* With no lane open, frees all that it has kept. It can start again. May be NULL. */
    void (*stop)(void);

    /* NULL is always true. The second is a cheap guess, before any card has been counted. */
    bool (*has_kernel)(const Lane *lane, const Kernel *kernel);
    bool (*may_have_gpu)(void);
} Driver;

#ifdef __cplusplus
extern "C" {
#endif

extern const Driver cuda_driver;
extern const Driver opencl_driver;
extern const Driver host_driver;

#ifdef __cplusplus
}
#endif
