/*
 * Runs work on the device that pg_mine.device asks for, or on the one that will finish first. All
 * families choose here, by the same rule: a GPU is taken when its driver's costs say that it is
 * clearly faster. Work whose time can be told beforehand gets a forecast. A search's time cannot,
 * so it starts on the CPU and is priced as it goes.
 */
#pragma once

#include "device/startup.h"

typedef enum GpuProspect {
    GPU_LOSES,
    GPU_MAY_WIN, /* the search on the CPU will tell */
    GPU_PREFERRED,
} GpuProspect;

typedef struct DevicePlan {
    WorkFunction on_cpu;
    WorkFunction on_gpu; /* called with the job's GPUs open */
    void *argument;
    GpuProspect prospect;

    /* For GPU_MAY_WIN: what a GPU must be sent first, and its seconds for a unit of each effort. */
    double upload_bytes;
    double effort_seconds[EFFORT_KINDS];

    bool cpu_may_stand_in; /* even under `gpu`, if that is too small */
    bool has_leaner_way;   /* which `on_gpu` takes if the job's GPUs have proved too small */
} DevicePlan;

typedef struct Forecast {
    GpuProspect prospect;
    double seconds; /* on the device that should be taken, its start included */
} Forecast;

Forecast forecast_device(const JobOptions *options, double cpu_seconds, double gpu_seconds);

/* Either function may be abandoned or fail half way, so neither may change its input. */
void run_on_best_device(Worker *owner, DevicePlan plan);

/* For an `on_cpu` whose search has yielded: opens the GPUs, on which it then goes on. */
void continue_on_gpu(Worker *owner);
