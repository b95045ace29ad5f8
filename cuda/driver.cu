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

struct LaneState {
    bool is_open;
    int card;
    cudaStream_t stream;
    char *staging;
    cudaEvent_t staging_done[STAGING_BUFFERS];
    int next_buffer;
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
        cudaFreeHost(state->staging);
        for (cudaEvent_t event : state->staging_done)
            if (event)
                cudaEventDestroy(event);
        cudaStreamDestroy(state->stream);
    }
    *state = LaneState{};
}

MineStatus open_lane(Lane *lane)
{
    LaneState *state = &lanes[lane->index];
    size_t total;

    if (!state->is_open || state->card != lane->card) {
        discard(state);
        state->card = lane->card;
        TRY(cudaSetDevice(lane->card));
        TRY(cudaStreamCreateWithFlags(&state->stream, cudaStreamNonBlocking));
        TRY(cudaHostAlloc(&state->staging, STAGING_BUFFERS * STAGING_BYTES, cudaHostAllocMapped));
        for (cudaEvent_t &event : state->staging_done)
            TRY(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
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
    LaneState *state = &lanes[lane->index];

    TRY(cudaSetDevice(lane->card));
    if (state->pool_bytes < bytes) {
        free_pool(state);
        TRY(cudaMalloc(&state->pool, bytes));
        state->pool_bytes = bytes;
    }
    lane->pool = state->pool;
    return MINE_OK;
}

MineStatus upload(Lane *lane, void **to, HostRows from)
{
    LaneState *state = &lanes[lane->index];
    int buffer = state->next_buffer;
    char *staged = state->staging + buffer * STAGING_BYTES;
    size_t bytes = from.count * from.bytes;

    TRY(cudaSetDevice(lane->card));
    if (lane->transfer == TRANSFER_PAGEABLE && from.count == 1)
        return status_of(
            lane, cudaMemcpyAsync(*to, from.first, bytes, cudaMemcpyHostToDevice, state->stream));
    state->next_buffer = (buffer + 1) % STAGING_BUFFERS;
    TRY(cudaEventSynchronize(state->staging_done[buffer]));
    gather_rows(staged, from);
    /* The next kernel reads a mapped buffer, and the caller waits for it before the next round. */
    if (lane->transfer == TRANSFER_MAPPED)
        return status_of(lane, cudaHostGetDevicePointer(to, staged, 0));
    TRY(cudaMemcpyAsync(*to, staged, bytes, cudaMemcpyHostToDevice, state->stream));
    return status_of(lane, cudaEventRecord(state->staging_done[buffer], state->stream));
}

MineStatus launch_kernel(Lane *lane, const Launch *launch)
{
    cudaStream_t stream = lanes[lane->index].stream;

    TRY(cudaSetDevice(lane->card));
    switch (launch->kind) {
    case KERNEL_ZERO:
        TRY(cudaMemsetAsync(launch->zero.memory, 0, launch->zero.bytes, stream));
        break;
    case KERNEL_SELECT:
        TRY(launch_select(launch->select, stream));
        break;
    case KERNEL_TILES:
        launch_tiles(launch->product, stream);
        break;
    case KERNEL_CANDIDATE_BLOCKS:
        launch_candidate_blocks(launch->product, stream);
        break;
    case KERNEL_SLICES:
        launch_slices(launch->slices, stream);
        break;
    case KERNEL_SET_BITS:
        launch_set_bits(launch->set_bits, stream);
        break;
    case KERNEL_EXTENSIONS:
        launch_extensions(launch->extensions, stream);
        break;
    case KERNEL_ROW_PAIRS:
        launch_row_pairs(launch->row_pairs, stream);
        break;
    case KERNEL_POWER_SUMS:
        launch_power_sums(launch->power_sums, stream);
        break;
    }
    return status_of(lane, cudaGetLastError());
}

MineStatus poll_lane(Lane *lane, bool *idle)
{
    TRY(cudaSetDevice(lane->card));

    cudaError_t error = cudaStreamQuery(lanes[lane->index].stream);
    *idle = error == cudaSuccess;
    return error == cudaErrorNotReady ? MINE_OK : status_of(lane, error);
}

/* The stream is idle, so any staging buffer is free. */
MineStatus fetch(Lane *lane, void *to, const void *from, size_t bytes)
{
    const LaneState *state = &lanes[lane->index];

    TRY(cudaSetDevice(lane->card));
    TRY(cudaMemcpyAsync(state->staging, from, bytes, cudaMemcpyDeviceToHost, state->stream));
    TRY(cudaStreamSynchronize(state->stream));
    memcpy(to, state->staging, bytes);
    return MINE_OK;
}

void close_lane(Lane *lane)
{
    LaneState *state = &lanes[lane->index];

    cudaSetDevice(lane->card);
    status_of(lane, cudaStreamSynchronize(state->stream));
    if (state->pool_bytes > KEPT_POOL_BYTES)
        free_pool(state);
    cudaGetLastError();
}

const Driver driver = {count_cards,   describe_card, open_lane, reserve,   upload,
                       launch_kernel, poll_lane,     fetch,     close_lane};

} // namespace

const Driver *cuda_driver(void)
{
    return &driver;
}
