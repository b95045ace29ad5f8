/* Runs a job on the device that pg_mine.device asks for, or on the one that will finish first. */
#ifndef PG_MINE_CHOICE_H
#define PG_MINE_CHOICE_H

#include "base/job.h"

typedef enum GpuProspect {
    GPU_LOSES,
    GPU_WINS_IF_LONG, /* the data suits a GPU, but the job may be over before one could help */
    GPU_PREFERRED,
} GpuProspect;

typedef struct DevicePlan {
    WorkFunction on_cpu;
    WorkFunction on_gpu; /* called with the job's GPUs open */
    void *argument;
    GpuProspect prospect;
    size_t upload_bytes;
} DevicePlan;

/* Either function may be abandoned or fail half way, so neither may change its input. */
void run_on_best_device(Worker *owner, DevicePlan plan);

#endif
