/*
 * How long a search takes cannot be told beforehand. So `auto` starts on the CPU, and keeps count
 * of what a GPU would have needed for the same work. Once that is clearly less and CUDA is ready,
 * it starts over there.
 */
#include "device/choice.h"

#include "base/pool.h"
#include "device/device.h"
#include "device/runtime.h"

#define LEAST_GPU_SECONDS 0.01
#define NEEDED_ADVANTAGE 1.5
#define TOP_K_FROM_SUPPORT 0.002

/* CUDA takes a third longer to start when it has to share cores with the search. */
#define THREADS_PER_RESTING_ONE 8

typedef struct Probation {
    Job *job;
    const DevicePlan *plan;
    double start;
    bool is_over;
} Probation;

/* A threshold that must rise from very low prunes batches too late, which no effort would show. */
GpuProspect search_prospect(const PatternQuery *query, size_t total)
{
    bool starts_low = query->top_k > 0 && query->min_count < TOP_K_FROM_SUPPORT * (double)total;

    return starts_low ? GPU_LOSES : GPU_MAY_WIN;
}

static bool gpu_would_win(const Probation *probation)
{
    const Job *job = probation->job;
    double on_cpu = clock_seconds() - probation->start;
    double on_gpu = LEAST_GPU_SECONDS + probation->plan->setup_seconds;
    double share_done = (double)job->steps_done / MAX((double)job->steps_total, 1);

    for (int kind = 0; kind < EFFORT_KINDS; kind++)
        on_gpu += (double)job->effort[kind] * probation->plan->effort_seconds[kind];

    /* CUDA may be ready just as the search ends. The share can mislead, so it only delays. */
    bool is_nearly_done = on_cpu < 2 * GPU_START_SECONDS && on_cpu * (1 - share_done) < on_gpu;
    return on_cpu > NEEDED_ADVANTAGE * on_gpu && !is_nearly_done;
}

static void make_way_for_cuda(Job *job)
{
    pool_rest(job, gpu_runtime_is_starting() ? job->threads / THREADS_PER_RESTING_ONE : 0);
}

static bool gpu_should_take_over(void *argument)
{
    Probation *probation = argument;
    const JobOptions *options = &probation->job->options;

    make_way_for_cuda(probation->job);
    if (probation->is_over || !gpu_would_win(probation))
        return false;
    gpu_runtime_start(options);
    probation->is_over = gpu_runtime_is_ready(options);
    return probation->is_over && gpu_is_usable(options);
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
    if (choice == DEVICE_AUTO && plan.prospect == GPU_MAY_WIN) {
        Trial trial = {gpu_should_take_over, &(Probation){job, &plan, clock_seconds(), false},
                       NULL};

        for (int kind = 0; kind < EFFORT_KINDS; kind++)
            job->effort[kind] = 0;
        job_begin_steps(job, 0);
        make_way_for_cuda(job);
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
