/* What a job may use. 0 is the default of every field but the memory limit. */
#pragma once

#include "base/bits.h"

#define MAX_THREADS 256
#define MAX_LISTED_GPUS 16
#define MAX_PLAN_CHOICES 32

typedef enum DeviceChoice {
    DEVICE_AUTO,
    DEVICE_CPU,
    DEVICE_GPU,
} DeviceChoice;

typedef enum Resource {
    HELPER_THREADS,
    MEMORY_BYTES,
    GPU_LEASES,
    RESOURCE_KINDS,
} Resource;

/* See ledger.h. Without a ledger there is no limit. */
typedef struct Account {
    struct Ledger *ledger;
    struct Holdings *holdings; /* may be NULL */
    size_t limits[RESOURCE_KINDS];
} Account;

typedef struct JobOptions {
    int threads;
    bool eager_threads; /* start helpers even for the smallest work */
    SimdLevel simd;
    size_t memory_limit;
    uint64_t max_results; /* 0 is no limit */
    Account account;

    DeviceChoice device;
    unsigned yields_at; /* for tests: `auto` hands every search over to a GPU at this point */
    int gpus[MAX_LISTED_GPUS];
    int gpu_count;           /* 0 is all */
    bool surveys_gpus;       /* it will ask about the cards of all drivers */
    size_t gpu_memory_limit; /* 0 is half of what is free */
    double gpu_idle_seconds; /* see device/lease.h; 0 is for ever */

    /* The layers above define these, and a job only carries them. */
    const struct Driver *const *drivers; /* NULL is the default ones */
    uint8_t forced[MAX_PLAN_CHOICES];    /* see mining/common/plan.h */
} JobOptions;
