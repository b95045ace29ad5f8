/*
 * The CPU behind the device interface. It counts Apriori's candidates when there is no GPU, and
 * lets batching, pooling and recovery be tested on any machine.
 */
#include "device/device.h"

#define EMULATED_MEMORY (1024 * MEGABYTE)

static MineStatus launch_on_host(Lane *lane, const Kernel *kernel, void *launch)
{
    memcpy(launch, &lane->pool, sizeof lane->pool);
    kernel->on_host(lane->worker, launch);
    return MINE_OK;
}

static int count_cards(char *message)
{
    message[0] = '\0';
    return 1;
}

static void describe(int card, CardInfo *info)
{
    (void)card;
    *info = (CardInfo){"emulated GPU", EMULATED_MEMORY, true, "runs on the CPU, for tests"};
}

static MineStatus open_lane(Lane *lane)
{
    lane->free_bytes = EMULATED_MEMORY;
    lane->has_tensor_cores = true;
    return MINE_OK;
}

static MineStatus reserve(Lane *lane, size_t bytes)
{
    job_free(lane->worker, lane->pool);
    lane->pool = NULL;
    lane->pool = NEW(lane->worker, char, bytes);
    return MINE_OK;
}

static MineStatus fetch(Lane *lane, void *to, PoolOffset from, size_t bytes)
{
    memcpy(to, lane->pool + from, bytes);
    return MINE_OK;
}

static MineStatus upload(Lane *lane, PoolOffset to, HostRows from)
{
    gather_rows(lane->pool + to, from);
    return MINE_OK;
}

static MineStatus poll_lane(Lane *lane, bool *idle)
{
    (void)lane;
    *idle = true;
    return MINE_OK;
}

static void close_lane(Lane *lane)
{
    job_free(lane->worker, lane->pool);
}

/* It has a GPU's costs, so that tests see the batches and the choices that a GPU would get. */
const Driver host_driver = {&hopper_costs, true,    count_cards, describe,
                            open_lane,     reserve, upload,      launch_on_host,
                            poll_lane,     fetch,   close_lane};
