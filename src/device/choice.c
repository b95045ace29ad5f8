/*
 * How long a search takes cannot be told beforehand. So `auto` starts on the CPU, and starts over
 * on the GPU if the job outlasts a short probation and CUDA is ready. It loses at most that
 * probation.
 */
#include "device/choice.h"

#include "base/pool.h"
#include "device/device.h"
#include "device/runtime.h"

#define PROBATION_SECONDS 0.015
#define UPLOAD_BYTES_PER_SECOND 8e9

/* CUDA takes a third longer to start when it has to share cores with the search. */
#define THREADS_PER_RESTING_ONE 8

typedef struct Probation {
    Job *job;
    double end;
} Probation;

static bool gpu_should_take_over(void *argument)
{
    Probation *probation = argument;
    const JobOptions *options = &probation->job->options;

    if (clock_seconds() < probation->end)
        return false;
    gpu_runtime_start(options);
    if (!gpu_runtime_is_ready(options))
        return false;
    probation->end = __builtin_inf();
    pool_rest(probation->job, 0);
    return gpu_is_usable(options);
}

static void run_on_gpu(Worker *owner, void *argument)
{
    const DevicePlan *plan = argument;

    devices_open_gpus(owner);
    plan->on_gpu(owner, plan->argument);
    devices_close(owner->job);
}

void run_on_best_device(Worker *owner, DevicePlan plan)
{
    Job *job = owner->job;
    DeviceChoice choice = job->options.device;
    MineStatus status;

    if (choice == DEVICE_GPU) {
        run_on_gpu(owner, &plan);
        return;
    }
    if (choice == DEVICE_AUTO && plan.prospect == GPU_WINS_IF_LONG) {
        double upload_seconds = (double)plan.upload_bytes / UPLOAD_BYTES_PER_SECOND;
        Probation probation = {job, clock_seconds() + MAX(PROBATION_SECONDS, upload_seconds)};
        Trial trial = {gpu_should_take_over, &probation, NULL};

        if (!gpu_runtime_is_ready(&job->options))
            pool_rest(job, job->threads / THREADS_PER_RESTING_ONE);
        status = job_attempt(owner, plan.on_cpu, plan.argument, &trial);
        if (status == MINE_OK)
            return;
        if (status != MINE_ABANDONED)
            job_fail(owner, status, job->detail);
    }
    if (choice == DEVICE_AUTO && plan.prospect != GPU_LOSES) {
        status = job_attempt(owner, run_on_gpu, &plan, NULL);
        if (status == MINE_OK)
            return;
        if (status == MINE_RESULT_LIMIT || status == MINE_SIZE_LIMIT)
            job_fail(owner, status, job->detail);
    }
    plan.on_cpu(owner, plan.argument);
    devices_close(job);
}
