/* The tiles of 1-bit matrix products, on tensor cores or with POPC. */
#include "launch.cuh"
#include "mining/itemsets/gpu/tile_kernel.h"

namespace
{

__device__ uint32_t own_tile()
{
    return blockIdx.x * GROUP_WARPS + threadIdx.x / WARP_LANES;
}

#if HAS_BIT_TENSORS(__CUDA_ARCH__ / 10)
__device__ void multiply_add(int (&sums)[4], uint32_t upper_front, uint32_t lower_front,
                             uint32_t upper_back, uint32_t lower_back, uint32_t front,
                             uint32_t back)
{
    asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(upper_front), "r"(lower_front), "r"(upper_back), "r"(lower_back), "r"(front),
          "r"(back));
}

/*
 * ROWS and COLUMNS count groups of 8 bitmaps. The order of bits along a row is free, so each lane
 * loads 128 neighbouring bits and feeds them to two instructions as they are.
 */
template <int ROWS, int COLUMNS, bool DIAGONAL>
__device__ void tensor_tile(const TileWork &work, uint32_t *counts)
{
    constexpr int PAIRS = (ROWS + 1) / 2;
    const uint32_t group = OWN_LANE / 4;
    const uint32_t quarter = threadIdx.x % 4;
    const uint4 *rows[ROWS];
    const uint4 *columns[COLUMNS];
    int sums[PAIRS][COLUMNS][4] = {};

#pragma unroll
    for (int r = 0; r < ROWS; r++)
        rows[r] = tile_member(&work, work.tile.row + 8 * r + group);
#pragma unroll
    for (int c = 0; c < COLUMNS; c++)
        columns[c] = tile_member(&work, work.tile.column + 8 * c + group);
    for (uint32_t at = quarter; at < work.length; at += 4) {
        uint4 shared = prefix_bits(&work, at);
        uint4 a[2 * PAIRS] = {};

#pragma unroll
        for (int r = 0; r < ROWS; r++)
            a[r] = __ldg(rows[r] + at) & shared;
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            uint4 b = DIAGONAL ? a[c % ROWS] : __ldg(columns[c] + at);

#pragma unroll
            for (int p = 0; p < PAIRS; p++) {
                const uint4 &upper = a[2 * p];
                const uint4 &lower = a[2 * p + 1];

                multiply_add(sums[p][c], upper.x, lower.x, upper.y, lower.y, b.x, b.y);
                multiply_add(sums[p][c], upper.z, lower.z, upper.w, lower.w, b.z, b.w);
            }
        }
    }
#pragma unroll
    for (int p = 0; p < PAIRS; p++)
#pragma unroll
        for (int c = 0; c < COLUMNS; c++)
#pragma unroll
            for (int i = 0; i < 4; i++)
                add_to_cell(&work, counts, 16 * p + 8 * (i / 2) + group,
                            8 * c + 2 * quarter + i % 2, sums[p][c][i]);
}

template <int ROWS> __device__ void tensor_tile_of_rows(const TileWork &work, uint32_t *counts)
{
    if (work.tile.row == work.tile.column && work.columns <= 8 * ROWS)
        tensor_tile<ROWS, ROWS, true>(work, counts);
    else if (work.columns <= 16)
        tensor_tile<ROWS, 2, false>(work, counts);
    else
        tensor_tile<ROWS, 4, false>(work, counts);
}
#endif

__global__ void __launch_bounds__(GROUP_THREADS, 2)
    tensor_tiles(ProductLaunch launch, size_t slice_words)
{
#if HAS_BIT_TENSORS(__CUDA_ARCH__ / 10)
    if (own_tile() >= launch.tile_count)
        return;

    const TileWork work = tile_work(&launch, own_tile(), blockIdx.y, slice_words);
    if (work.rows <= 8)
        tensor_tile_of_rows<1>(work, AT(&launch, counts));
    else if (work.rows <= 16)
        tensor_tile_of_rows<2>(work, AT(&launch, counts));
    else if (work.rows <= 24)
        tensor_tile_of_rows<3>(work, AT(&launch, counts));
    else
        tensor_tile_of_rows<4>(work, AT(&launch, counts));
#else
    __trap(); /* the driver never asks for this, and counts of 0 would pass for an answer */
#endif
}

template <int SIDE>
__global__ void __launch_bounds__(GROUP_THREADS)
    popc_tiles(ProductLaunch launch, size_t slice_words)
{
    if (own_tile() >= launch.tile_count)
        return;

    const TileWork work = tile_work(&launch, own_tile(), blockIdx.y, slice_words);
    uint32_t sums[POPC_TILE][POPC_TILE] = {};
    count_tile_share(&work, SIDE, sums);
#pragma unroll
    for (int r = 0; r < SIDE; r++) {
#pragma unroll
        for (int c = 0; c < SIDE; c++) {
            uint32_t sum = warp_sum(nullptr, sums[r][c]);

            if (OWN_LANE == 0)
                add_to_cell(&work, AT(&launch, counts), r, c, sum);
        }
    }
}

} // namespace

cudaError_t tensor_kernel_architecture(int *architecture)
{
    cudaFuncAttributes attributes = {};
    cudaError_t error = cudaFuncGetAttributes(&attributes, tensor_tiles);

    *architecture = attributes.ptxVersion;
    return error;
}

cudaError_t launch_tiles(const ProductLaunch &launch, cudaStream_t stream)
{
    size_t slice_words = tile_slice_words(&launch);
    dim3 grid(divide_up(launch.tile_count, GROUP_WARPS), divide_up(launch.words, slice_words));
    auto kernel = launch.tile_side == TENSOR_TILE ? tensor_tiles
                  : launch.tile_side == POPC_TILE ? popc_tiles<POPC_TILE>
                                                  : popc_tiles<SMALL_TILE>;

    kernel<<<grid, GROUP_THREADS, 0, stream>>>(launch, slice_words);
    return cudaGetLastError();
}
