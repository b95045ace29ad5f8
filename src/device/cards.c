/* The list of drivers. They are always called with signals blocked, as they may start threads. */
#include "device/cards.h"

#include <stdio.h>

#include "device/lease.h"
#include "runtime/threads.h"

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

const Driver cuda_driver = {&hopper_costs, .count_cards = count_no_cards};
#endif

static const Driver *const gpu_drivers[] = {&cuda_driver, NULL};
const Driver *const emulated_drivers[] = {&host_driver, NULL};

static const Driver *const *drivers_of(const JobOptions *options)
{
    return options->drivers ? options->drivers : gpu_drivers;
}

const CostProfile *gpu_costs(const JobOptions *options)
{
    return drivers_of(options)[0]->costs;
}

int gpu_count_cards(const JobOptions *options, char *problem)
{
    sigset_t saved;
    int count = 0;

    /* The emulated GPU has no memory to give back, so it takes a lease only to test a limit. */
    bool needs_lease =
        !drivers_of(options)[0]->is_host || options->account.limits[GPU_LEASES] < SIZE_MAX;
    if (needs_lease && !lease_take(options)) {
        snprintf(problem, DRIVER_MESSAGE_SIZE,
                 "other sessions hold all %zu that pg_mine.max_gpu_sessions allows",
                 options->account.limits[GPU_LEASES]);
        return 0;
    }
    signals_block(&saved);
    for (const Driver *const *driver = drivers_of(options); *driver; driver++)
        count += (*driver)->count_cards(problem);
    signals_restore(&saved);
    if (count == 0)
        lease_return();
    return count;
}

Card gpu_describe_card(const JobOptions *options, int id, CardInfo *info)
{
    Card card = {id, NULL, id};
    sigset_t saved;

    signals_block(&saved);
    for (const Driver *const *driver = drivers_of(options); *driver && !card.driver; driver++) {
        int count = (*driver)->count_cards(info->detail);

        if (card.number < count)
            card.driver = *driver;
        else
            card.number -= count;
    }
    *info = (CardInfo){.detail = "there is no such device"};
    if (card.driver)
        card.driver->describe(card.number, info);
    signals_restore(&saved);
    return card;
}

CardList gpu_list_cards(const JobOptions *options)
{
    CardList list = {0};
    int present = gpu_count_cards(options, list.problem);
    int listed = options->gpu_count > 0 ? options->gpu_count : MIN(present, MAX_LISTED_GPUS);

    for (int i = 0; present > 0 && i < listed; i++) {
        CardInfo info;
        Card card =
            gpu_describe_card(options, options->gpu_count > 0 ? options->gpus[i] : i, &info);

        if (info.usable)
            list.cards[list.count++] = card;
        else
            snprintf(list.problem, sizeof list.problem, "GPU %d: %.180s", card.id, info.detail);
    }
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
        Lane lane = {.card = list.cards[i].number, .slot = i};

        if (list.cards[i].driver->open(&lane) == MINE_OK)
            list.cards[i].driver->close(&lane);
    }
    runtime_is_ready = true;
    return unused;
}

void gpu_runtime_start(const JobOptions *options)
{
    if (gpu_runtime_is_ready(options) || starter_is_running || !lease_take(options))
        return;
    starter_options = *options;
    starter_is_running = thread_start(&starter, DRIVER_STACK, start_runtime, NULL);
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

void gpu_runtime_stop(void)
{
    sigset_t saved;

    gpu_runtime_join();
    signals_block(&saved);
    for (const Driver *const *driver = gpu_drivers; *driver; driver++)
        if ((*driver)->stop)
            (*driver)->stop();
    signals_restore(&saved);
    runtime_is_ready = false;
}

bool gpu_runtime_is_starting(void)
{
    return starter_is_running && !runtime_is_ready;
}

bool gpu_runtime_is_ready(const JobOptions *options)
{
    if (runtime_is_ready)
        gpu_runtime_join();
    return runtime_is_ready || drivers_of(options)[0]->is_host;
}

void gpu_runtime_await(Worker *owner)
{
    Job *job = owner->job;

    gpu_runtime_start(&job->options);
    while (!gpu_runtime_is_ready(&job->options) && starter_is_running) {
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
