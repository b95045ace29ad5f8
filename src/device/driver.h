/* The calls that a kind of device implements. One driver is CUDA; the other is the CPU. */
#ifndef PG_MINE_DRIVER_H
#define PG_MINE_DRIVER_H

#include "base/options.h"
#include "base/status.h"
#include "device/kernels.h"

#define DRIVER_MESSAGE_SIZE 200

/* An upload of at most this size is one transfer, and can be mapped instead. */
#define STAGING_BYTES (2 * MEGABYTE)

typedef struct CardInfo {
    char name[256];
    size_t memory_bytes;
    bool usable;
    char detail[DRIVER_MESSAGE_SIZE];
} CardInfo;

/* One in-order queue of work on a card, with its pool of memory. One thread uses it at a time. */
typedef struct Lane {
    int card;
    int index;
    TransferMode transfer;
    struct Worker *worker; /* the thread that is using it */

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
    /* With no card, says why in `message`. */
    int (*count_cards)(char *message);
    void (*describe)(int card, CardInfo *info);

    MineStatus (*open)(Lane *lane);
    MineStatus (*reserve)(Lane *lane, size_t bytes);
    /* `from` may be reused on return. A mapped transfer changes `*to`. */
    MineStatus (*upload)(Lane *lane, void **to, HostRows from);
    MineStatus (*launch)(Lane *lane, const Launch *launch);
    MineStatus (*poll)(Lane *lane, bool *idle);
    MineStatus (*fetch)(Lane *lane, void *to, const void *from, size_t bytes);
    void (*close)(Lane *lane);
} Driver;

#ifdef __cplusplus
extern "C" {
#endif

const Driver *cuda_driver(void);
const Driver *host_driver(void);

#ifdef __cplusplus
}
#endif

#endif
