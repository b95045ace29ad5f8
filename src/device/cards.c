/* The list of drivers. They are always called with signals blocked, as they may start threads. */
#include "device/cards.h"

#include <stdio.h>

#include "device/lease.h"
#include "runtime/threads.h"

static bool has_found_cards; /* since the last stop, so that the lease is still needed */

static const Driver *const gpu_drivers[] = {&cuda_driver, &opencl_driver, NULL};
const Driver *const cuda_drivers[] = {&cuda_driver, NULL};
const Driver *const opencl_drivers[] = {&opencl_driver, NULL};
const Driver *const emulated_drivers[] = {&host_driver, NULL};

const Driver *const *drivers_of(const JobOptions *options)
{
    return options->drivers ? options->drivers : gpu_drivers;
}

/* The emulated GPU has no memory to give back, so it takes a lease only to test a limit. */
static bool needs_lease(const JobOptions *options)
{
    return !drivers_of(options)[0]->is_host || options->account.limits[GPU_LEASES] != SIZE_MAX;
}

static bool take_lease(const JobOptions *options, char *problem)
{
    size_t limit = options->account.limits[GPU_LEASES];

    if (!needs_lease(options) || lease_take(options))
        return true;
    snprintf(problem, DRIVER_MESSAGE_SIZE,
             "other sessions hold all %zu that pg_mine.max_gpu_sessions allows", limit);
    return false;
}

static int count_cards(const Driver *driver, char *problem)
{
    sigset_t saved;

    signals_block(&saved);
    int count = driver->count_cards(problem);
    signals_restore(&saved);
    return count;
}

static void refuse(CardInfo *info, const char *reason)
{
    size_t used = strlen(info->detail);

    if (info->usable)
        snprintf(info->detail + used, sizeof info->detail - used, "; %s", reason);
    info->usable = false;
}

static CardInfo describe(const JobOptions *options, const Driver *driver, int number)
{
    CardInfo info;
    sigset_t saved;

    signals_block(&saved);
    driver->describe(number, &info);
    signals_restore(&saved);
    if (info.is_cpu && drivers_of(options) == gpu_drivers)
        refuse(&info, "a CPU, which only pg_mine.gpu_backend = opencl takes");
    return info;
}

void gpu_survey(const JobOptions *options,
                void (*take)(void *context, int id, const CardInfo *info), void *context)
{
    CardInfo info = {0};
    bool has_usable = false;
    int id = 0;

    if (!take_lease(options, info.detail)) {
        take(context, -1, &info);
        return;
    }
    for (const Driver *const *driver = drivers_of(options); *driver; driver++) {
        int count = count_cards(*driver, info.detail);
        bool is_passed_over = has_usable;

        if (count == 0 && driver == drivers_of(options))
            take(context, -1, &info);
        for (int number = 0; number < count; number++) {
            info = describe(options, *driver, number);
            if (is_passed_over)
                refuse(&info, "CUDA is used instead");
            has_usable |= info.usable;
            take(context, id++, &info);
        }
    }
    has_found_cards |= has_usable && needs_lease(options);
    if (!has_found_cards)
        lease_return();
}

/*
 * A driver's usable cards, of which the first has this id. A CPU counts only if it is listed or
 * alone.
 */
static CardList usable_cards(const JobOptions *options, const Driver *driver, int first_id,
                             int count, char *problem)
{
    CardList gpus = {0};
    CardList cpus = {0};

    for (int number = 0; number < count; number++) {
        CardInfo info = describe(options, driver, number);
        CardList *list = info.is_cpu && options->gpu_count == 0 ? &cpus : &gpus;

        if (info.usable && list->count < MAX_LISTED_GPUS)
            list->cards[list->count++] = (Card){first_id + number, driver, number};
        else if (!info.usable && !info.is_cpu)
            snprintf(problem, DRIVER_MESSAGE_SIZE, "GPU %d: %.180s", first_id + number,
                     info.detail);
    }
    return gpus.count > 0 ? gpus : cpus;
}

static CardList listed_among(const JobOptions *options, const CardList *usable)
{
    CardList list = {0};

    for (int i = 0; i < options->gpu_count; i++)
        for (int at = 0; at < usable->count; at++)
            if (usable->cards[at].id == options->gpus[i])
                list.cards[list.count++] = usable->cards[at];
    if (list.count == 0)
        snprintf(list.problem, sizeof list.problem,
                 "GPU %d: there is no such device, or it is not usable", options->gpus[0]);
    return list;
}

CardList gpu_list_cards(const JobOptions *options)
{
    CardList none = {0};
    char unheard[DRIVER_MESSAGE_SIZE];
    int first_id = 0;

    if (!take_lease(options, none.problem))
        return none;
    for (const Driver *const *driver = drivers_of(options); *driver; driver++) {
        bool is_first = driver == drivers_of(options);

        if (!is_first && (*driver)->may_have_gpu && !(*driver)->may_have_gpu())
            continue;

        int count = count_cards(*driver, is_first ? none.problem : unheard);
        CardList usable = usable_cards(options, *driver, first_id, count, none.problem);
        has_found_cards |= usable.count > 0 && needs_lease(options);
        if (usable.count > 0)
            return options->gpu_count > 0 ? listed_among(options, &usable) : usable;
        first_id += count;
    }
    if (!has_found_cards)
        lease_return();
    return none;
}

bool gpu_is_usable(const JobOptions *options)
{
    return gpu_list_cards(options).count > 0;
}

void gpu_stop_drivers(void)
{
    sigset_t saved;

    signals_block(&saved);
    for (const Driver *const *driver = gpu_drivers; *driver; driver++)
        if ((*driver)->stop)
            (*driver)->stop();
    signals_restore(&saved);
    has_found_cards = false;
}
