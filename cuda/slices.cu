/* Candidate slicing: a thread per basket id of each candidate's rarest item. */
#include "launch.cuh"

namespace
{

constexpr unsigned THREADS = 256;

__global__ void count_slices(SliceLaunch launch)
{
    uint32_t slice = blockIdx.x * THREADS + threadIdx.x;
    uint32_t origin = AT(&launch, first_slices)[0];
    uint32_t candidate = 0;

    for (uint32_t count = launch.candidate_count; count > 1; count -= count / 2)
        candidate +=
            AT(&launch, first_slices)[candidate + count / 2] - origin <= slice ? count / 2 : 0;

    bool matches =
        slice < launch.slice_count &&
        slice_matches(&launch, candidate, slice - (AT(&launch, first_slices)[candidate] - origin));
    unsigned hits = __ballot_sync(ALL_LANES, matches) & __match_any_sync(ALL_LANES, candidate);
    if (hits != 0 && threadIdx.x % WARP == __ffs(hits) - 1)
        atomicAdd(&AT(&launch, counts)[candidate], __popc(hits));
}

} // namespace

cudaError_t launch_slices(const SliceLaunch &launch, cudaStream_t stream)
{
    count_slices<<<divide_up(launch.slice_count, THREADS), THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}
