/*
 * CUDA behind the device interface. A lane's stream, pinned buffers and a small pool outlive the
 * call that made them, because pinning memory costs more than most jobs do.
 */
#include "cards.cuh"
#include "launch.cuh"

namespace
{

constexpr int STAGING_BUFFERS = 4;
constexpr size_t KEPT_POOL_BYTES = 32 * MEGABYTE;

/* Pinned buffers take turns, so that one is filled while another is copied. */
struct Staging {
    char *buffers;
    cudaEvent_t done[STAGING_BUFFERS];
    int next;
};

struct LaneState {
    bool is_open;
    int card;
    cudaStream_t stream;
    Staging staging[MOST_UPLOADERS]; /* all but the first are made when they are needed */
    char *pool;
    size_t pool_bytes;
};

LaneState lanes[MAX_LISTED_GPUS];

#define TRY(call)                                                                                  \
    do {                                                                                           \
        cudaError_t error_ = (call);                                                               \
        if (error_ != cudaSuccess)                                                                 \
            return status_of(lane, error_);                                                        \
    } while (0)

void free_pool(LaneState *state)
{
    if (state->pool)
        cudaFree(state->pool);
    state->pool = nullptr;
    state->pool_bytes = 0;
}

void discard(LaneState *state)
{
    if (state->stream) {
        cudaSetDevice(state->card);
        free_pool(state);
        for (Staging &staging : state->staging) {
            cudaFreeHost(staging.buffers);
            for (cudaEvent_t event : staging.done)
                if (event)
                    cudaEventDestroy(event);
        }
        cudaStreamDestroy(state->stream);
    }
    *state = LaneState{};
}

/* Only the first uploader must keep the bus busy alone. */
int buffer_count(const Lane *lane)
{
    return lane->uploader == 0 ? STAGING_BUFFERS : 1;
}

MineStatus create_staging(Lane *lane, Staging *staging)
{
    for (int i = 0; i < buffer_count(lane); i++)
        if (!staging->done[i])
            TRY(cudaEventCreateWithFlags(&staging->done[i], cudaEventDisableTiming));
    TRY(cudaHostAlloc(&staging->buffers, buffer_count(lane) * STAGING_BYTES, cudaHostAllocDefault));
    return MINE_OK;
}

/* A slot keeps its stream and its pinned buffers from one job to the next. */
MineStatus open_lane(Lane *lane)
{
    LaneState *state = &lanes[lane->slot];
    size_t total;

    if (!state->is_open || state->card != lane->card) {
        discard(state);
        state->card = lane->card;
        TRY(take_card(lane->card));
        TRY(cudaStreamCreateWithFlags(&state->stream, cudaStreamNonBlocking));
        if (MineStatus status = create_staging(lane, state->staging); status != MINE_OK)
            return status;
        state->is_open = true;
    }
    TRY(cudaSetDevice(lane->card));
    TRY(cudaMemGetInfo(&lane->free_bytes, &total));
    TRY(find_tensor_cores(lane));
    lane->free_bytes += state->pool_bytes;
    return MINE_OK;
}

MineStatus reserve(Lane *lane, size_t bytes)
{
    LaneState *state = &lanes[lane->slot];

    TRY(cudaSetDevice(lane->card));
    if (state->pool_bytes < bytes) {
        free_pool(state);
        TRY(cudaMalloc(&state->pool, bytes));
        state->pool_bytes = bytes;
    }
    lane->pool = state->pool;
    return MINE_OK;
}

MineStatus upload(Lane *lane, PoolOffset to, HostRows from)
{
    LaneState *state = &lanes[lane->slot];
    Staging *staging = &state->staging[lane->uploader];
    int buffer = staging->next;
    char *target = lane->pool + to;
    size_t bytes = from.count * from.bytes;

    TRY(cudaSetDevice(lane->card));
    if (lane->uploads_directly && from.count == 1)
        return status_of(lane, cudaMemcpyAsync(target, from.first, bytes, cudaMemcpyHostToDevice,
                                               state->stream));
    if (MineStatus status = staging->buffers ? MINE_OK : create_staging(lane, staging);
        status != MINE_OK)
        return status;

    char *staged = staging->buffers + buffer * STAGING_BYTES;
    staging->next = (buffer + 1) % buffer_count(lane);
    TRY(cudaEventSynchronize(staging->done[buffer]));
    gather_rows(staged, from);

    TRY(cudaMemcpyAsync(target, staged, bytes, cudaMemcpyHostToDevice, state->stream));
    return status_of(lane, cudaEventRecord(staging->done[buffer], state->stream));
}

MineStatus launch_kernel(Lane *lane, const Kernel *kernel, void *launch)
{
    memcpy(launch, &lane->pool, sizeof lane->pool);
    TRY(cudaSetDevice(lane->card));
    return status_of(lane, launch_by_name(kernel->name, launch, lanes[lane->slot].stream));
}

MineStatus poll_lane(Lane *lane, bool *idle)
{
    TRY(cudaSetDevice(lane->card));

    cudaError_t error = cudaStreamQuery(lanes[lane->slot].stream);
    *idle = error == cudaSuccess;
    return error == cudaErrorNotReady ? MINE_OK : status_of(lane, error);
}

/* The stream is idle, so any staging buffer is free. */
MineStatus fetch(Lane *lane, void *to, PoolOffset from, size_t bytes)
{
    const LaneState *state = &lanes[lane->slot];

    TRY(cudaSetDevice(lane->card));
    TRY(cudaMemcpyAsync(state->staging->buffers, lane->pool + from, bytes, cudaMemcpyDeviceToHost,
                        state->stream));
    TRY(cudaStreamSynchronize(state->stream));
    memcpy(to, state->staging->buffers, bytes);
    return MINE_OK;
}

void close_lane(Lane *lane)
{
    LaneState *state = &lanes[lane->slot];

    cudaSetDevice(lane->card);
    status_of(lane, cudaStreamSynchronize(state->stream));
    if (state->pool_bytes > KEPT_POOL_BYTES)
        free_pool(state);
    cudaGetLastError();
}

void stop()
{
    for (LaneState &state : lanes)
        discard(&state);
    release_cards();
}

} // namespace

const Driver cuda_driver = {&hopper_costs, false,  count_cards,   describe_card, open_lane,
                            reserve,       upload, launch_kernel, poll_lane,     fetch,
                            close_lane,    stop,   nullptr,       nullptr};
