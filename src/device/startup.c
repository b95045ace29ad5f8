/* Only the starter writes `ready` while it runs. The backend reads that after joining it. */
#include "device/startup.h"

#include "device/lease.h"
#include "runtime/threads.h"

/* What a start has made ready. Bit i of `cards` stands for the card with that id. */
typedef struct Readiness {
    const Driver *const *drivers;
    bool has_all; /* the cards that a job gets if it lists none */
    bool has_survey;
    uint64_t cards;
    const CostProfile *costs;
} Readiness;

static pthread_t starter;
static bool starter_is_running;
static atomic_bool starter_is_done;
static JobOptions starter_options;
static Readiness ready;

const CostProfile *gpu_costs(const JobOptions *options)
{
    const CostProfile *known =
        !starter_is_running && ready.drivers == drivers_of(options) ? ready.costs : NULL;

    return known ? known : drivers_of(options)[0]->costs;
}

static uint64_t card_bit(int id)
{
    return (uint64_t)1 << id % 64;
}

static uint64_t listed_bits(const JobOptions *options)
{
    uint64_t bits = 0;

    for (int i = 0; i < options->gpu_count; i++)
        bits |= card_bit(options->gpus[i]);
    return bits;
}

static void note_readiness(const JobOptions *options)
{
    if (ready.drivers != drivers_of(options))
        ready = (Readiness){drivers_of(options)};
    ready.has_all |= options->gpu_count == 0;
    ready.has_survey |= options->surveys_gpus;
    ready.cards |= listed_bits(options);
}

static void ignore_card(void *context, int id, const CardInfo *info)
{
    (void)context, (void)id, (void)info;
}

/* Opening a lane creates the card's context and the lane's pinned buffers, which then stay. */
static void *start_runtime(void *unused)
{
    note_readiness(&starter_options);
    if (starter_options.surveys_gpus)
        gpu_survey(&starter_options, ignore_card, NULL);

    CardList list = gpu_list_cards(&starter_options);
    for (int i = list.count; i-- > 0;) {
        const Driver *driver = list.cards[i].driver;
        Lane lane = {.card = list.cards[i].number, .slot = i, .costs = driver->costs};

        ready.cards |= card_bit(list.cards[i].id);
        if (driver->open(&lane) != MINE_OK)
            continue;
        ready.costs = lane.costs;
        driver->close(&lane);
    }
    starter_is_done = true;
    return unused;
}

void gpu_runtime_start(const JobOptions *options)
{
    if (gpu_runtime_is_ready(options) || starter_is_running || !lease_take(options))
        return;
    starter_options = *options;
    starter_is_done = false;
    starter_is_running = thread_start(&starter, DRIVER_STACK, start_runtime, NULL);
    /* Without a thread, the first real call starts the driver instead. */
    if (!starter_is_running)
        note_readiness(options);
}

void gpu_runtime_join(void)
{
    if (starter_is_running)
        pthread_join(starter, NULL);
    starter_is_running = false;
}

void gpu_runtime_stop(void)
{
    gpu_runtime_join();
    gpu_stop_drivers();
    ready = (Readiness){0};
}

bool gpu_runtime_is_starting(void)
{
    return starter_is_running && !starter_is_done;
}

bool gpu_runtime_is_ready(const JobOptions *options)
{
    if (starter_is_done)
        gpu_runtime_join();
    if (drivers_of(options)[0]->is_host)
        return true;
    return !starter_is_running && ready.drivers == drivers_of(options) &&
           (ready.has_survey || !options->surveys_gpus) &&
           (options->gpu_count == 0 ? ready.has_all : (listed_bits(options) & ~ready.cards) == 0);
}

/* A start that is under way may be that of an earlier call, with other options. */
void gpu_runtime_await(Worker *owner)
{
    Job *job = owner->job;

    for (gpu_runtime_start(&job->options);
         starter_is_running && !drivers_of(&job->options)[0]->is_host;
         gpu_runtime_start(&job->options)) {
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
