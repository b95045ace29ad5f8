/*
 * SPAM's S-steps and I-steps in short sequences. A block matches its pattern in a chunk of words,
 * and keeps in shared memory only the words where it occurs; its warps then take the candidates.
 * Candidate-wise, a block goes through all chunks. Transaction-wise, the chunks are spread over the
 * grid.
 */
#include "mining/sequences/bitmap_match.h"
#include "launch.cuh"

namespace
{

constexpr unsigned THREADS = 256;
constexpr unsigned WARPS = THREADS / WARP;
constexpr uint32_t CHUNK_WORDS = 1024;
constexpr size_t MOST_CHUNKS = 65535;

/* Candidates that share one pass over the live words. */
constexpr int BLOCK = 4;

struct LiveWords {
    uint64_t ends[CHUNK_WORDS];
    uint64_t later[CHUNK_WORDS];
    uint64_t section_ends[CHUNK_WORDS];
    uint32_t words[CHUNK_WORDS];

    /* Words in which only one sequence is alive lie at the far end, as their test is cheaper. */
    uint32_t count;
    uint32_t lone_count;
};

/* Gives each of the warp's lanes that want one its own place. */
__device__ uint32_t take_place(uint32_t *count, bool wants)
{
    const unsigned lane = threadIdx.x % WARP;
    unsigned found = __ballot_sync(ALL_LANES, wants);
    uint32_t first = lane == 0 && found ? atomicAdd(count, __popc(found)) : 0;

    return __shfl_sync(ALL_LANES, first, 0) + __popc(found & ((1U << lane) - 1));
}

/* Collects the words of a chunk in which the pattern occurs, with what its candidates need. */
__device__ void find_live_words(const ExtensionLaunch &launch, const ExtensionTask &task,
                                uint32_t first_word, LiveWords *live)
{
    const bool sorts_out_lone = task.candidate_count >= launch.bitmaps.by_word_from;
    const bool has_item_steps = !(AT(&launch, ids)[task.candidates] & NEW_STEP);

    for (uint32_t word = first_word + threadIdx.x; word < first_word + CHUNK_WORDS;
         word += THREADS) {
        uint64_t ends = word < launch.bitmaps.short_words ? match_short(&launch, &task, word) : 0;
        uint64_t later = ends ? later_in_short(&launch, ends, word) : 0;
        bool is_live = (has_item_steps ? ends : later) != 0;
        uint64_t section_ends = is_live ? AT(&launch, bitmaps.section_ends)[word] : 0;
        bool is_lone = sorts_out_lone && __popcll(occupied_sections(ends, section_ends)) == 1;
        uint32_t at = take_place(&live->count, is_live && !is_lone);
        uint32_t from_end = take_place(&live->lone_count, is_lone);

        if (is_live) {
            at = is_lone ? CHUNK_WORDS - 1 - from_end : at;
            live->ends[at] = ends;
            live->later[at] = later;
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

            bitmaps[i] = item_bitmap(&launch, id);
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

/* The same with a thread for each candidate. If those are few, several share one's words. */
__device__ void count_by_word(const ExtensionLaunch &launch, const ExtensionTask &task,
                              const LiveWords &live)
{
    const uint32_t width = min((task.candidate_count + WARP - 1) / WARP * WARP, THREADS);
    const uint32_t sharers = THREADS / width;

    for (uint32_t candidate = threadIdx.x % width;
         threadIdx.x / width < sharers && candidate < task.candidate_count; candidate += width) {
        const uint32_t id = AT(&launch, ids)[task.candidates + candidate];
        const uint64_t *allowed = id & NEW_STEP ? live.later : live.ends;
        const uint64_t *item = item_by_word(&launch, id);
        uint32_t count = 0;

#pragma unroll 8
        for (uint32_t at = threadIdx.x / width; at < live.count; at += sharers)
            count += __popcll(occupied_sections(
                allowed[at] & __ldg(item + (size_t)live.words[at] * launch.bitmaps.item_count),
                live.section_ends[at]));
#pragma unroll 8
        for (uint32_t at = CHUNK_WORDS - live.lone_count + threadIdx.x / width; at < CHUNK_WORDS;
             at += sharers)
            count += (allowed[at] &
                      __ldg(item + (size_t)live.words[at] * launch.bitmaps.item_count)) != 0;
        if (count > 0)
            atomicAdd(&AT(&launch, counts)[task.first_cell + candidate], count);
    }
}

__global__ void __launch_bounds__(THREADS) extend_short(ExtensionLaunch launch)
{
    __shared__ LiveWords live;
    const ExtensionTask task = AT(&launch, tasks)[blockIdx.x];

    for (size_t word = blockIdx.y * CHUNK_WORDS; word < launch.bitmaps.short_words;
         word += gridDim.y * CHUNK_WORDS) {
        if (threadIdx.x == 0)
            live.count = live.lone_count = 0;
        __syncthreads();
        find_live_words(launch, task, word, &live);
        __syncthreads();
        if (live.count + live.lone_count > 0 && task.candidate_count >= launch.bitmaps.by_word_from)
            count_by_word(launch, task, live);
        else if (live.count > 0)
            count_live_words(launch, task, live);
        __syncthreads();
    }
}

} // namespace

cudaError_t launch_extensions(const ExtensionLaunch &launch, cudaStream_t stream)
{
    size_t chunks = divide_up(launch.bitmaps.short_words, CHUNK_WORDS);
    dim3 grid(launch.task_count, launch.transaction_wise ? MIN(chunks, MOST_CHUNKS) : 1);

    extend_short<<<grid, THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}
