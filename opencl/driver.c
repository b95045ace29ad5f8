/*
 * OpenCL behind the device interface. As with CUDA, a lane's queue, pinned buffers and a small pool
 * outlive the call. No call here waits for a kernel, since some drivers compile one at its first
 * launch. Commands read and write only memory of the lane's own, so they may outlast their job.
 */
#include <stdatomic.h>

#include "launches.h"

#define STAGING_BUFFERS 4
#define KEPT_POOL_BYTES (32 * MEGABYTE)
#define MOST_PENDING 256

/* Pinned buffers take turns, so that one is filled while another is copied. */
typedef struct Staging {
    ClHandle memory;
    char *buffers;
    ClHandle done[STAGING_BUFFERS];
    int next;
} Staging;

typedef struct Function {
    const char *name;
    ClHandle kernel;
} Function;

typedef struct LaneState {
    const ClCard *card; /* NULL unless it is whole */
    ClHandle queue;
    Staging staging[MOST_UPLOADERS]; /* all but the first are made when they are needed */
    ClHandle pool;
    size_t pool_bytes;

    /* Each lane has its own, since setting a kernel's arguments is not safe across threads. */
    Function functions[MOST_FUNCTIONS];

    /* A command's failure shows only in its own event. */
    ClHandle pending[MOST_PENDING];
    int pending_count;
    atomic_bool has_failed;
} LaneState;

static LaneState lanes[MAX_LISTED_GPUS];

static void free_pool(LaneState *state)
{
    cl_release(cl.ReleaseMemObject, &state->pool);
    state->pool_bytes = 0;
}

static void discard(LaneState *state)
{
    for (Staging *staging = state->staging; staging < state->staging + MOST_UPLOADERS; staging++) {
        if (staging->buffers)
            cl.EnqueueUnmapMemObject(state->queue, staging->memory, staging->buffers, 0, NULL,
                                     NULL);
        cl_release(cl.ReleaseMemObject, &staging->memory);
        for (int i = 0; i < STAGING_BUFFERS; i++)
            cl_release(cl.ReleaseEvent, &staging->done[i]);
    }
    if (state->queue)
        cl.Finish(state->queue);
    for (int i = 0; i < state->pending_count; i++)
        cl_release(cl.ReleaseEvent, &state->pending[i]);
    for (int i = 0; i < MOST_FUNCTIONS; i++)
        cl_release(cl.ReleaseKernel, &state->functions[i].kernel);
    free_pool(state);
    cl_release(cl.ReleaseCommandQueue, &state->queue);
    *state = (LaneState){0};
}

/* Only the first uploader must keep the bus busy alone. */
static int buffer_count(const Lane *lane)
{
    return lane->uploader == 0 ? STAGING_BUFFERS : 1;
}

/* Drivers pin a buffer of this kind, and copy from its mapping without a further buffer. */
static MineStatus create_staging(const Lane *lane, Staging *staging, char *message)
{
    const LaneState *state = &lanes[lane->slot];
    size_t bytes = buffer_count(lane) * STAGING_BYTES;

    CL_MAKE(staging->memory, CreateBuffer, cl_card(lane->card)->context,
            CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, NULL);
    CL_MAKE(staging->buffers, EnqueueMapBuffer, state->queue, staging->memory, true,
            CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL);
    return MINE_OK;
}

/* OpenCL cannot tell what is free, and the pool is one buffer. */
static MineStatus open_lane(Lane *lane)
{
    LaneState *state = &lanes[lane->slot];
    ClCard *card = cl_card(lane->card);
    char *message = lane->message;
    MineStatus status = cl_prepare_card(card, message);

    if (status == MINE_OK && (state->card != card || state->has_failed)) {
        discard(state);
        CL_MAKE(state->queue, CreateCommandQueue, card->context, card->device, 0);
        status = create_staging(lane, state->staging, message);
        state->card = status == MINE_OK ? card : NULL;
    }
    lane->free_bytes = MIN(card->largest_buffer, card->info.memory_bytes);
    lane->costs = &card->costs;
    return status;
}

static bool has_kernel(const Lane *lane, const Kernel *kernel)
{
    const Launcher *launcher = find_launcher(kernel);

    return launcher && cl_card(lane->card)->programs[launcher->program];
}

/* Releases the event of a command that has ended. */
static MineStatus check_event(ClHandle *event, char *message)
{
    int progress = CL_COMPLETE;

    if (*event)
        CL_TRY(GetEventInfo, *event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress,
               NULL);
    if (progress <= CL_COMPLETE)
        cl_release(cl.ReleaseEvent, event);
    return progress < CL_COMPLETE ? cl_status(message, "a command", progress) : MINE_OK;
}

static MineStatus check_pending(LaneState *state, char *message)
{
    MineStatus status = MINE_OK;
    int ended = 0;

    for (; status == MINE_OK && ended < state->pending_count; ended++) {
        status = check_event(&state->pending[ended], message);
        if (state->pending[ended])
            break;
    }
    state->pending_count -= ended;
    memmove(state->pending, state->pending + ended, state->pending_count * sizeof(ClHandle));
    return status;
}

static MineStatus fill(LaneState *state, size_t offset, size_t bytes, char *message)
{
    static const char zeros[16];
    size_t pattern = (offset | bytes) % 16 == 0 ? 16 : (offset | bytes) % 4 == 0 ? 4 : 1;

    if (bytes == 0)
        return MINE_OK;
    CL_TRY(EnqueueFillBuffer, state->queue, state->pool, zeros, pattern, offset, bytes, 0, NULL,
           &state->pending[state->pending_count]);
    state->pending_count++;
    return MINE_OK;
}

/* Some drivers allocate a buffer only at its first use, and a lack of memory should show now. */
static MineStatus reserve_pool(LaneState *state, size_t bytes, char *message)
{
    static const char zero;

    if (state->pool_bytes >= bytes)
        return MINE_OK;
    free_pool(state);
    CL_MAKE(state->pool, CreateBuffer, state->card->context, CL_MEM_READ_WRITE, bytes, NULL);
    CL_TRY(EnqueueFillBuffer, state->queue, state->pool, &zero, 1, 0, 1, 0, NULL, NULL);
    state->pool_bytes = bytes;
    return MINE_OK;
}

static MineStatus write_rows(Lane *lane, PoolOffset to, HostRows from, char *message)
{
    LaneState *state = &lanes[lane->slot];
    Staging *staging = &state->staging[lane->uploader];
    ClHandle *done = &staging->done[staging->next];
    MineStatus status =
        staging->buffers ? check_event(done, message) : create_staging(lane, staging, message);

    lane->is_busy = *done != NULL;
    if (status != MINE_OK || lane->is_busy || from.count * from.bytes == 0)
        return status;

    char *staged = staging->buffers + staging->next * STAGING_BYTES;
    staging->next = (staging->next + 1) % buffer_count(lane);
    gather_rows(staged, from);
    CL_TRY(EnqueueWriteBuffer, state->queue, state->pool, false, (size_t)to,
           from.count * from.bytes, staged, 0, NULL, done);
    CL_TRY(Flush, state->queue);
    return MINE_OK;
}

static MineStatus run_pass(LaneState *state, const Launcher *launcher, const Pass *pass,
                           const void *launch, char *message)
{
    Function *function = state->functions;
    size_t group[] = {pass->threads, 1};
    size_t grid[] = {pass->groups[0] * pass->threads, pass->groups[1]};

    if (grid[0] == 0 || grid[1] == 0)
        return MINE_OK;
    while (function->kernel && strcmp(function->name, pass->function) != 0)
        function++;
    assert(function + 1 < state->functions + MOST_FUNCTIONS);
    function->name = pass->function;
    if (!function->kernel)
        CL_MAKE(function->kernel, CreateKernel, state->card->programs[launcher->program],
                pass->function);
    CL_TRY(SetKernelArg, function->kernel, 0, sizeof(ClHandle), &state->pool);
    CL_TRY(SetKernelArg, function->kernel, 1, launcher->launch_bytes, launch);
    CL_TRY(SetKernelArg, function->kernel, 2, sizeof pass->size, &pass->size);
    CL_TRY(EnqueueNDRangeKernel, state->queue, function->kernel, 2, NULL, grid, group, 0, NULL,
           &state->pending[state->pending_count]);
    state->pending_count++;
    return MINE_OK;
}

static MineStatus run_kernel(Lane *lane, const Kernel *kernel, const void *launch, char *message)
{
    LaneState *state = &lanes[lane->slot];
    MineStatus status = MINE_OK;

    lane->is_busy = state->pending_count + MOST_PASSES > MOST_PENDING;
    if (lane->is_busy) {
        CL_TRY(Flush, state->queue);
        return check_pending(state, message);
    }
    if (strcmp(kernel->name, "zero") == 0) {
        const ZeroLaunch *zero = launch;

        return fill(state, (size_t)zero->memory.offset, zero->bytes, message);
    }
    if (!has_kernel(lane, kernel))
        return cl_status(message, kernel->name, CL_INVALID_KERNEL_NAME);

    const Launcher *launcher = find_launcher(kernel);
    Passes passes = launcher->plan(launch);
    for (int i = 0; status == MINE_OK && i < MOST_PASSES && passes.each[i].function; i++)
        status = run_pass(state, launcher, &passes.each[i], launch, message);
    return status;
}

static MineStatus check_all(LaneState *state, bool *idle, char *message)
{
    CL_TRY(Flush, state->queue);

    MineStatus status = check_pending(state, message);
    *idle = state->pending_count == 0;
    for (Staging *staging = state->staging; staging < state->staging + MOST_UPLOADERS; staging++) {
        for (int i = 0; status == MINE_OK && *idle && i < STAGING_BUFFERS; i++) {
            status = check_event(&staging->done[i], message);
            *idle = !staging->done[i];
        }
    }
    return status;
}

/* The queue is idle, so any staging buffer is free. */
static MineStatus read_bytes(const LaneState *state, void *to, PoolOffset from, size_t bytes,
                             char *message)
{
    CL_TRY(EnqueueReadBuffer, state->queue, state->pool, true, (size_t)from, bytes,
           state->staging->buffers, 0, NULL, NULL);
    memcpy(to, state->staging->buffers, bytes);
    return MINE_OK;
}

/* After a failure, the state of the queue is unknown. So the next job makes the lane anew. */
static MineStatus noted(const Lane *lane, MineStatus status)
{
    if (status != MINE_OK)
        lanes[lane->slot].has_failed = true;
    return status;
}

static MineStatus reserve(Lane *lane, size_t bytes)
{
    return noted(lane, reserve_pool(&lanes[lane->slot], bytes, lane->message));
}

static MineStatus upload(Lane *lane, PoolOffset to, HostRows from)
{
    return noted(lane, write_rows(lane, to, from, lane->message));
}

static MineStatus launch_kernel(Lane *lane, const Kernel *kernel, void *launch)
{
    return noted(lane, run_kernel(lane, kernel, launch, lane->message));
}

static MineStatus poll_lane(Lane *lane, bool *idle)
{
    return noted(lane, check_all(&lanes[lane->slot], idle, lane->message));
}

static MineStatus fetch(Lane *lane, void *to, PoolOffset from, size_t bytes)
{
    return noted(lane, read_bytes(&lanes[lane->slot], to, from, bytes, lane->message));
}

/* OpenCL frees a buffer once the last command that uses it has ended. */
static void close_lane(Lane *lane)
{
    LaneState *state = &lanes[lane->slot];

    if (state->pool_bytes > KEPT_POOL_BYTES)
        free_pool(state);
    cl.Flush(state->queue);
}

static void stop(void)
{
    for (int slot = 0; slot < MAX_LISTED_GPUS; slot++)
        discard(&lanes[slot]);
    cl_release_cards();
}

const Driver opencl_driver = {&opencl_costs, false,  cl_count_cards, cl_describe_card, open_lane,
                              reserve,       upload, launch_kernel,  poll_lane,        fetch,
                              close_lane,    stop,   has_kernel,     cl_may_have_gpu};
