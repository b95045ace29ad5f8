/* The kernels whose whole work lies in their families' headers. */
#include "launch.cuh"
#include "mining/biclusters/pair_kernel.h"
#include "mining/fits/sum_kernel.h"
#include "mining/segments/fill_kernel.h"
#include "mining/sequences/gpu/extension_kernel.h"

namespace
{

__global__ void __launch_bounds__(GROUP_THREADS)
    extend_short(const __grid_constant__ ExtensionLaunch launch)
{
    __shared__ LiveWords live;

    extend_in_chunks(&launch, blockIdx.x, blockIdx.y, gridDim.y, &live);
}

__global__ void __launch_bounds__(GROUP_THREADS)
    find_pairs(const __grid_constant__ RowPairLaunch launch)
{
    find_first_pairs(nullptr, &launch, blockIdx.x * GROUP_WARPS + threadIdx.x / WARP_LANES);
}

__global__ void __launch_bounds__(WARP_LANES)
    sum_points(const __grid_constant__ PowerSumLaunch launch)
{
    __shared__ Wide room[WARP_LANES];

    sum_share_of_points(&launch, blockIdx.x, (int)blockIdx.y, room);
}

__global__ void __launch_bounds__(WARP_LANES)
    sum_blocks(const __grid_constant__ PowerSumLaunch launch)
{
    __shared__ Wide room[WARP_LANES];

    sum_shares(&launch, blockIdx.x, room);
}

__global__ void __launch_bounds__(WARP_LANES)
    sum_products(const __grid_constant__ ProductSumLaunch launch)
{
    __shared__ Wide room[WARP_LANES];

    sum_product(&launch, blockIdx.x, blockIdx.y, room);
}

__global__ void __launch_bounds__(GROUP_THREADS)
    fill_cubes(const __grid_constant__ CubeFillLaunch launch)
{
    __shared__ LocalCells room;

    fill_cube_from_rows(&launch, blockIdx.x, blockIdx.y, &room);
}

} // namespace

cudaError_t launch_extensions(const ExtensionLaunch &launch, cudaStream_t stream)
{
    dim3 grid(launch.task_count, groups_per_task(&launch));

    extend_short<<<grid, GROUP_THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}

cudaError_t launch_row_pairs(const RowPairLaunch &launch, cudaStream_t stream)
{
    find_pairs<<<ROW_PAIR_WARPS / GROUP_WARPS, GROUP_THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}

cudaError_t launch_power_sums(const PowerSumLaunch &launch, cudaStream_t stream)
{
    sum_points<<<dim3(POWER_SUM_BLOCKS, power_sum_runs(launch.degree)), WARP_LANES, 0, stream>>>(
        launch);
    sum_blocks<<<POWER_SUM_COUNT(launch.degree), WARP_LANES, 0, stream>>>(launch);
    return cudaGetLastError();
}

cudaError_t launch_product_sums(const ProductSumLaunch &launch, cudaStream_t stream)
{
    sum_products<<<dim3(launch.variables + 2, launch.variables + 2), WARP_LANES, 0, stream>>>(
        launch);
    return cudaGetLastError();
}

cudaError_t launch_cube_fill(const CubeFillLaunch &launch, cudaStream_t stream)
{
    dim3 grid(launch.cube_count, divide_up(launch.rows, ROWS_PER_GROUP));

    fill_cubes<<<grid, GROUP_THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}
