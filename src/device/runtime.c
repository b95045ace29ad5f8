/* CUDA's start, and the list of cards. */
#include "device/runtime.h"

#include <stdio.h>

#include "base/pool.h"

#define STARTER_STACK (8 * MEGABYTE)

static pthread_t starter;
static bool starter_is_running;
static atomic_bool runtime_is_ready;
static JobOptions starter_options;

#ifndef PG_MINE_CUDA
static int count_no_cards(char *message)
{
    snprintf(message, DRIVER_MESSAGE_SIZE, "this build has no CUDA support");
    return 0;
}

const Driver *cuda_driver(void)
{
    static const Driver absent = {.count_cards = count_no_cards};

    return &absent;
}
#endif

const Driver *gpu_driver(const JobOptions *options)
{
    return options->emulate_gpu ? host_driver() : cuda_driver();
}

CardList gpu_list_cards(const JobOptions *options)
{
    const Driver *driver = gpu_driver(options);
    sigset_t saved;
    CardList list = {0};

    signals_block(&saved);
    int present = driver->count_cards(list.problem);
    int listed = options->gpu_count > 0 ? options->gpu_count : MIN(present, MAX_LISTED_GPUS);
    for (int i = 0; present > 0 && i < listed; i++) {
        int card = options->gpu_count > 0 ? options->gpus[i] : i;
        CardInfo info = {.detail = "there is no such device"};

        if (card < present)
            driver->describe(card, &info);
        if (info.usable)
            list.cards[list.count++] = card;
        else
            snprintf(list.problem, sizeof list.problem, "GPU %d: %.180s", card, info.detail);
    }
    signals_restore(&saved);
    return list;
}

bool gpu_is_usable(const JobOptions *options)
{
    return gpu_list_cards(options).count > 0;
}

/* Opening a lane creates the card's context and the lane's pinned buffers, which then stay. */
static void *start_runtime(void *unused)
{
    CardList list = gpu_list_cards(&starter_options);

    for (int i = 0; i < list.count; i++) {
        Lane lane = {.card = list.cards[i], .index = i};

        if (cuda_driver()->open(&lane) == MINE_OK)
            cuda_driver()->close(&lane);
    }
    runtime_is_ready = true;
    return unused;
}

void gpu_runtime_start(const JobOptions *options)
{
    if (gpu_runtime_is_ready(options) || starter_is_running)
        return;
    starter_options = *options;
    starter_is_running = thread_start(&starter, STARTER_STACK, start_runtime, NULL);
    /* Without a thread, the first real call starts CUDA instead. */
    if (!starter_is_running)
        runtime_is_ready = true;
}

void gpu_runtime_join(void)
{
    if (starter_is_running)
        pthread_join(starter, NULL);
    starter_is_running = false;
}

bool gpu_runtime_is_starting(void)
{
    return starter_is_running && !runtime_is_ready;
}

bool gpu_runtime_is_ready(const JobOptions *options)
{
    if (runtime_is_ready)
        gpu_runtime_join();
    return runtime_is_ready || options->emulate_gpu;
}

void gpu_runtime_await(Worker *owner)
{
    Job *job = owner->job;

    gpu_runtime_start(&job->options);
    while (!gpu_runtime_is_ready(&job->options)) {
        job_lock(job);
        job_wait(owner);
        job_unlock(job);
    }
}

CardList gpu_require_cards(Worker *owner)
{
    gpu_runtime_await(owner);

    CardList list = gpu_list_cards(&owner->job->options);
    if (list.count == 0)
        job_fail(owner, MINE_DEVICE_MISSING, list.problem);
    return list;
}
