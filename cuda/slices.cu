/* Candidate slicing: a thread per basket id of each candidate's rarest item. */
#include "launch.cuh"

namespace
{

constexpr unsigned THREADS = 256;

__global__ void count_slices(SliceLaunch launch)
{
    uint32_t candidate;
    bool matches = numbered_slice_matches(&launch, blockIdx.x * THREADS + threadIdx.x, &candidate);
    unsigned hits = __ballot_sync(ALL_LANES, matches) & __match_any_sync(ALL_LANES, candidate);
    if (hits != 0 && OWN_LANE == __ffs(hits) - 1)
        atomicAdd(&AT(&launch, counts)[candidate], __popc(hits));
}

} // namespace

cudaError_t launch_slices(const SliceLaunch &launch, cudaStream_t stream)
{
    count_slices<<<divide_up(launch.slice_count, THREADS), THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}
