/* Runs a job on the device that pg_mine.device asks for, or on the one that will finish first. */
#ifndef PG_MINE_CHOICE_H
#define PG_MINE_CHOICE_H

#include "base/pattern.h"

#define UPLOAD_BYTES_PER_SECOND 8e9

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

    /* For GPU_MAY_WIN: the seconds that a GPU needs to begin, and for a unit of each effort. */
    double setup_seconds;
    double effort_seconds[EFFORT_KINDS];
} DevicePlan;

GpuProspect search_prospect(const PatternQuery *query, size_t total);

/* Either function may be abandoned or fail half way, so neither may change its input. */
void run_on_best_device(Worker *owner, DevicePlan plan);

#endif
