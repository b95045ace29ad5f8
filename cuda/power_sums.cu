/* Power sums in double-double: per thread, then per block, then over the blocks. */
#include "launch.cuh"
#include "mining/polyfit/wide.h"

namespace
{

/* Each thread keeps a few sums in registers. The grid's second dimension says which. */
constexpr int SUMS_PER_THREAD = 8;
constexpr unsigned THREADS = WARP;

__device__ Wide warp_total(Wide value)
{
    for (unsigned distance = WARP / 2; distance > 0; distance /= 2)
        value = wide_add(value, wide(__shfl_xor_sync(ALL_LANES, value.high, distance),
                                     __shfl_xor_sync(ALL_LANES, value.low, distance)));
    return value;
}

__device__ Wide times_power(Wide value, Wide base, int exponent)
{
    for (; exponent > 0; exponent /= 2, base = wide_multiply(base, base))
        if (exponent % 2 == 1)
            value = wide_multiply(value, base);
    return value;
}

/* Sums w y^y_power t^j for some j from `first_power` on. */
struct Run {
    int y_power;
    int first_power;
    int count;
    int first_sum;
};

__host__ __device__ int runs_for(int sums)
{
    return (sums + SUMS_PER_THREAD - 1) / SUMS_PER_THREAD;
}

__device__ Run run_numbered(int degree, int number)
{
    for (int y_power = 0, first_sum = 0;; y_power++) {
        int sums = (2 - y_power) * degree + 1;
        int first = number * SUMS_PER_THREAD;

        if (first < sums)
            return Run{y_power, first, min(SUMS_PER_THREAD, sums - first), first_sum + first};
        number -= runs_for(sums);
        first_sum += sums;
    }
}

/* Each row of blocks takes a few neighbouring sums, over all points. */
__global__ void __launch_bounds__(THREADS) sum_points(PowerSumLaunch launch)
{
    const Points points = launched_points(&launch);
    const PointFrame &frame = launch.frame;
    const Run run = run_numbered(launch.degree, blockIdx.y);
    Wide sums[SUMS_PER_THREAD] = {};

    for (size_t at = blockIdx.x * THREADS + threadIdx.x; at < points.count;
         at += gridDim.x * THREADS) {
        Wide t = wide_scale(exact_sum(points.x[at], -frame.x_center), frame.x_factor);
        Wide term = wide((points.weights ? points.weights[at] : 1) * frame.weight_factor, 0);

        if (run.y_power > 0)
            term = times_power(term,
                               wide_scale(exact_sum(points.y[at], -frame.y_center), frame.y_factor),
                               run.y_power);
        term = times_power(term, t, run.first_power);
#pragma unroll
        for (Wide &sum : sums) {
            sum = wide_add(sum, term);
            term = wide_multiply(term, t);
        }
    }
#pragma unroll
    for (int j = 0; j < SUMS_PER_THREAD; j++) {
        Wide total = warp_total(sums[j]);

        if (threadIdx.x == 0 && j < run.count)
            reinterpret_cast<Wide *>(
                AT(&launch, partial_sums))[(run.first_sum + j) * POWER_SUM_BLOCKS + blockIdx.x] =
                total;
    }
}

__global__ void __launch_bounds__(THREADS) sum_blocks(PowerSumLaunch launch)
{
    const Wide *partial =
        reinterpret_cast<const Wide *>(AT(&launch, partial_sums)) + blockIdx.x * POWER_SUM_BLOCKS;
    Wide total = {};

    for (unsigned block = threadIdx.x; block < POWER_SUM_BLOCKS; block += THREADS)
        total = wide_add(total, partial[block]);
    total = warp_total(total);
    if (threadIdx.x == 0)
        reinterpret_cast<Wide *>(AT(&launch, sums))[blockIdx.x] = total;
}

} // namespace

cudaError_t launch_power_sums(const PowerSumLaunch &launch, cudaStream_t stream)
{
    int runs = runs_for(2 * launch.degree + 1) + runs_for(launch.degree + 1) + 1;

    sum_points<<<dim3(POWER_SUM_BLOCKS, runs), THREADS, 0, stream>>>(launch);
    sum_blocks<<<POWER_SUM_COUNT(launch.degree), THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}
