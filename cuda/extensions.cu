/*
 * SPAM's S-steps and I-steps. A block matches its pattern in a chunk of words, and keeps in shared
 * memory only the words where it occurs; its warps then take the candidates. Candidate-wise, a
 * block goes through all chunks. Transaction-wise, the chunks are spread over the grid.
 */
#include "mining/sequences/bitmap_match.h"
#include "launch.cuh"

namespace
{

constexpr unsigned THREADS = 256;
constexpr unsigned WARPS = THREADS / WARP;
constexpr uint32_t CHUNK_WORDS = 1024;
constexpr uint32_t LONG_SEQUENCES_PER_CHUNK = 64;
constexpr size_t MOST_CHUNKS = 65535;

/* Candidates that share one pass over the live words. */
constexpr int BLOCK = 4;

struct LiveWords {
    uint64_t ends[CHUNK_WORDS];
    uint64_t later[CHUNK_WORDS];
    uint64_t section_ends[CHUNK_WORDS];
    uint32_t words[CHUNK_WORDS];
    uint32_t count;
};

__global__ void set_bits(SetBitsLaunch launch)
{
    uint32_t sequence = blockIdx.x * WARPS + threadIdx.x / WARP;

    if (sequence >= launch.sequence_count || AT(&launch, first_bits)[sequence] == NO_BIT)
        return;
    for (uint32_t at = AT(&launch, first_events)[sequence] + threadIdx.x % WARP;
         at < AT(&launch, first_events)[sequence + 1]; at += WARP) {
        uint64_t bit = AT(&launch, first_bits)[sequence] + AT(&launch, events)[at].step;
        uint64_t *word =
            AT(&launch, bitmaps) + AT(&launch, events)[at].item * launch.stride + bit / 64;

        atomicOr(reinterpret_cast<unsigned long long *>(word), 1ULL << bit % 64);
    }
}

/* Collects the words of a chunk in which the pattern occurs, with what its candidates need. */
__device__ void find_live_words(const ExtensionLaunch &launch, const ExtensionTask &task,
                                uint32_t first_word, LiveWords *live)
{
    const unsigned lane = threadIdx.x % WARP;

    for (uint32_t word = first_word + threadIdx.x; word < first_word + CHUNK_WORDS;
         word += THREADS) {
        uint64_t ends = word < launch.short_words ? match_short(&launch, &task, word) : 0;
        unsigned found = __ballot_sync(ALL_LANES, ends != 0);
        uint32_t at = lane == 0 && found ? atomicAdd(&live->count, __popc(found)) : 0;

        at = __shfl_sync(ALL_LANES, at, 0) + __popc(found & ((1U << lane) - 1));
        if (ends != 0) {
            uint64_t section_ends = AT(&launch, section_ends)[word];

            live->ends[at] = ends;
            live->later[at] = after_first(ends, section_ends);
            live->section_ends[at] = section_ends;
            live->words[at] = word;
        }
    }
}

/* Each warp counts a few candidates over those words. */
__device__ void count_live_words(const ExtensionLaunch &launch, const ExtensionTask &task,
                                 const LiveWords &live)
{
    for (uint32_t first = threadIdx.x / WARP * BLOCK; first < task.candidate_count;
         first += WARPS * BLOCK) {
        const uint64_t *bitmaps[BLOCK];
        bool steps[BLOCK];
        uint32_t counts[BLOCK] = {};

#pragma unroll
        for (int i = 0; i < BLOCK; i++) {
            uint32_t id =
                AT(&launch, ids)[task.candidates + min(first + i, task.candidate_count - 1)];

            bitmaps[i] = AT(&launch, bitmaps) + (id & ~NEW_STEP) * launch.stride;
            steps[i] = id & NEW_STEP;
        }
        for (uint32_t at = threadIdx.x % WARP; at < live.count; at += WARP) {
            uint64_t ends = live.ends[at];
            uint64_t later = live.later[at];
            uint64_t section_ends = live.section_ends[at];

#pragma unroll
            for (int i = 0; i < BLOCK; i++)
                counts[i] += __popcll(occupied_sections(
                    (steps[i] ? later : ends) & __ldg(bitmaps[i] + live.words[at]), section_ends));
        }
#pragma unroll
        for (int i = 0; i < BLOCK; i++) {
            uint32_t count = warp_sum(counts[i]);

            if (threadIdx.x % WARP == 0 && count > 0 && first + i < task.candidate_count)
                atomicAdd(&AT(&launch, counts)[task.first_cell + first + i], count);
        }
    }
}

__global__ void __launch_bounds__(THREADS) extend_short(ExtensionLaunch launch)
{
    __shared__ LiveWords live;
    const ExtensionTask task = AT(&launch, tasks)[blockIdx.x];

    for (size_t word = blockIdx.y * CHUNK_WORDS; word < launch.short_words;
         word += gridDim.y * CHUNK_WORDS) {
        if (threadIdx.x == 0)
            live.count = 0;
        __syncthreads();
        find_live_words(launch, task, word, &live);
        __syncthreads();
        if (live.count > 0)
            count_live_words(launch, task, live);
        __syncthreads();
    }
}

/* A warp takes one long sequence, and its lanes the candidates. */
__global__ void __launch_bounds__(THREADS) extend_long(ExtensionLaunch launch)
{
    const ExtensionTask task = AT(&launch, tasks)[blockIdx.x];

    for (uint32_t sequence = blockIdx.y * WARPS + threadIdx.x / WARP; sequence < launch.long_count;
         sequence += gridDim.y * WARPS) {
        LongMatch match = match_long(&launch, &task, sequence);

        for (uint32_t i = threadIdx.x % WARP; match.bit != NO_BIT && i < task.candidate_count;
             i += WARP)
            if (extends_long(&launch, &match, AT(&launch, ids)[task.candidates + i]))
                atomicAdd(&AT(&launch, counts)[task.first_cell + i], 1);
    }
}

dim3 grid_for(const ExtensionLaunch &launch, size_t chunks)
{
    return dim3(launch.task_count, launch.transaction_wise ? MIN(chunks, MOST_CHUNKS) : 1);
}

} // namespace

cudaError_t launch_set_bits(const SetBitsLaunch &launch, cudaStream_t stream)
{
    set_bits<<<divide_up(launch.sequence_count, WARPS), THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}

cudaError_t launch_extensions(const ExtensionLaunch &launch, cudaStream_t stream)
{
    if (launch.short_words > 0)
        extend_short<<<grid_for(launch, divide_up(launch.short_words, CHUNK_WORDS)), THREADS, 0,
                       stream>>>(launch);
    if (launch.long_count > 0)
        extend_long<<<grid_for(launch, divide_up(launch.long_count, LONG_SEQUENCES_PER_CHUNK)),
                      THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}
