/*
 * Under `auto` a search runs on the CPU as a trial, which keeps count of what a GPU would have
 * needed for the same work. Once that is clearly less and the driver is ready, the search
 * is asked to finish its open branches and leave the others to the GPU. If that takes longer than
 * the GPU would need for all that was done, it starts over there instead.
 */
#include "device/choice.h"

#include "device/device.h"
#include "device/lease.h"
#include "runtime/threads.h"

#define NEEDED_ADVANTAGE 1.5

/* A driver takes a third longer to start when it has to share cores with the search. */
#define THREADS_PER_RESTING_ONE 8

typedef struct CpuTrial {
    Job *job;
    const DevicePlan *plan;
    double start;
    bool is_decided; /* the GPU was found to be faster, and to be usable or not */
    double deadline; /* for yielding */
} CpuTrial;

/* A driver is started once it would have saved this session the time that starting it takes. */
Forecast forecast_device(const JobOptions *options, double cpu_seconds, double gpu_seconds)
{
    static double forgone_seconds = 0;
    Forecast on_cpu = {GPU_LOSES, cpu_seconds};
    Forecast on_gpu = {GPU_PREFERRED, gpu_seconds};
    double start_seconds = gpu_costs(options)->start;

    if (options->device != DEVICE_AUTO)
        return options->device == DEVICE_GPU ? on_gpu : on_cpu;
    if (gpu_seconds >= cpu_seconds || !lease_is_available(options))
        return on_cpu;

    /* A fit asks before it has a job. */
    lease_pin();
    bool is_ready = gpu_runtime_is_ready(options);
    bool is_usable = is_ready && gpu_is_usable(options);
    lease_unpin(options);
    if (is_ready)
        return is_usable ? on_gpu : on_cpu;
    forgone_seconds += cpu_seconds - gpu_seconds;
    on_gpu.seconds += start_seconds;
    return forgone_seconds > start_seconds ? on_gpu : on_cpu;
}

static double gpu_seconds_so_far(const CpuTrial *trial)
{
    double seconds = 0;

    for (int kind = 0; kind < EFFORT_KINDS; kind++)
        seconds += (double)trial->job->effort[kind] * trial->plan->effort_seconds[kind];
    return seconds;
}

static bool gpu_would_win(const CpuTrial *trial)
{
    const Job *job = trial->job;
    const CostProfile *costs = gpu_costs(&job->options);
    double on_cpu = clock_seconds() - trial->start;
    double on_gpu = costs->search + gpu_seconds_so_far(trial);
    double upload = trial->plan->upload_bytes * costs->upload_byte;
    double share_done = (double)job->steps_done / MAX((double)job->steps_total, 1);

    /* The driver may be ready just as the search ends. The share can mislead, so it only delays. */
    bool is_nearly_done = on_cpu < 2 * costs->start && on_cpu * (1 - share_done) < on_gpu + upload;
    return on_cpu > NEEDED_ADVANTAGE * on_gpu + upload && !is_nearly_done;
}

static void make_way_for_driver(Job *job)
{
    threads_rest(job, gpu_runtime_is_starting() ? job->threads / THREADS_PER_RESTING_ONE : 0);
}

static bool gpu_should_start_over(void *argument)
{
    CpuTrial *trial = argument;
    Job *job = trial->job;

    make_way_for_driver(job);
    if (job->yields_at > 0)
        return clock_seconds() > trial->deadline;
    if (trial->is_decided || job->device_count > 0 || !gpu_would_win(trial))
        return false;
    gpu_runtime_start(&job->options);
    trial->is_decided = gpu_runtime_is_ready(&job->options);
    trial->deadline = clock_seconds() + gpu_seconds_so_far(trial);
    job->yields_at = trial->is_decided && gpu_is_usable(&job->options);
    return false;
}

void continue_on_gpu(Worker *owner)
{
    owner->job->yields_at = 0;
    devices_open_gpus(owner);
}

static void run_on_gpu(Worker *owner, void *argument)
{
    const DevicePlan *plan = argument;

    devices_open_gpus(owner);
    plan->on_gpu(owner, plan->argument);
    devices_close(owner->job);
}

static void insist_on_gpu(Worker *owner, DevicePlan *plan)
{
    MineStatus status =
        plan->has_leaner_way ? job_attempt(owner, run_on_gpu, plan, NULL) : MINE_DEVICE_FULL;

    if (status == MINE_DEVICE_FULL) {
        owner->job->gpus_proved_small = plan->has_leaner_way;
        run_on_gpu(owner, plan);
    } else if (status != MINE_OK) {
        job_fail(owner, status, owner->job->detail);
    }
}

/*
 * Returns MINE_ABANDONED if a GPU should start over, and a GPU's own failure if it went on there.
 */
static MineStatus run_as_trial(Worker *owner, const DevicePlan *plan)
{
    Job *job = owner->job;
    Trial trial = {gpu_should_start_over, &(CpuTrial){job, plan, clock_seconds()}, NULL};

    for (int kind = 0; kind < EFFORT_KINDS; kind++)
        job->effort[kind] = 0;
    job_begin_steps(job, 0);
    make_way_for_driver(job);
    job->yields_at = job->options.yields_at;

    MineStatus status = job_attempt(owner, plan->on_cpu, plan->argument, &trial);
    job->yields_at = 0;
    devices_close(job);
    return status;
}

void run_on_best_device(Worker *owner, DevicePlan plan)
{
    Job *job = owner->job;
    DeviceChoice choice = job->options.device;
    MineStatus status = MINE_ABANDONED;

    job->yields_at = 0; /* an outer attempt may have cut an earlier trial short */
    if (choice == DEVICE_GPU && !plan.cpu_may_stand_in) {
        insist_on_gpu(owner, &plan);
        return;
    }
    if (choice == DEVICE_AUTO && plan.prospect == GPU_MAY_WIN) {
        uint64_t opened = job->gpu_openings;

        status = run_as_trial(owner, &plan);
        if (status != MINE_OK && status != MINE_ABANDONED && job->gpu_openings == opened)
            job_fail(owner, status, job->detail);
    }
    if (status == MINE_ABANDONED &&
        (choice == DEVICE_GPU || (choice == DEVICE_AUTO && plan.prospect != GPU_LOSES)))
        status = job_attempt(owner, run_on_gpu, &plan, NULL);
    if (status == MINE_RESULT_LIMIT || status == MINE_SIZE_LIMIT ||
        (choice == DEVICE_GPU && status == MINE_DEVICE_FAILED))
        job_fail(owner, status, job->detail);
    if (status != MINE_OK)
        plan.on_cpu(owner, plan.argument);
    devices_close(job);
}
