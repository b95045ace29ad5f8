/*
 * Classes as 1-bit matrix products. A warp takes one tile over one slice of the baskets, and adds
 * its counts by atomics. Slices are the grid's slow dimension, so that the blocks running together
 * read the same part of every bitmap and find it in the L2 cache.
 */
#include "launch.cuh"

namespace
{

constexpr unsigned WARPS_PER_BLOCK = 8;
constexpr size_t LONGEST_SLICE_WORDS = 2048;
constexpr size_t WANTED_WARPS = 16384;
constexpr size_t MOST_SLICES = 65535;

/* The prefix's first items are looked up once, and the rest in every round. */
constexpr int HELD_PREFIX = 3;

/* A warp's tile, and its slice as a range of 128-bit vectors. */
struct Work {
    Product product;
    Tile tile;
    const uint4 *bitmaps;
    size_t stride;
    const uint32_t *prefix;
    uint32_t length;
    uint32_t rows;
    uint32_t columns;

    /* Places past the product's edge repeat its last bitmap, and their counts are dropped. */
    __device__ const uint4 *member(uint32_t column) const
    {
        return bitmaps + prefix[product.prefix_length + min(column, product.columns - 1)] * stride;
    }

    __device__ void add(uint32_t *counts, uint32_t row, uint32_t column, uint32_t count) const
    {
        if (count > 0 && product_has_cell(&product, tile.row + row, tile.column + column))
            atomicAdd(&counts[product_cell(&product, tile.row + row, tile.column + column)], count);
    }
};

struct Prefix {
    const uint4 *held[HELD_PREFIX];

    __device__ explicit Prefix(const Work &work)
    {
#pragma unroll
        for (int i = 0; i < HELD_PREFIX; i++)
            held[i] = i < work.product.prefix_length ? work.bitmaps + work.prefix[i] * work.stride
                                                     : nullptr;
    }

    __device__ uint4 load(const Work &work, uint32_t at) const
    {
        uint4 bits = make_uint4(~0U, ~0U, ~0U, ~0U);

#pragma unroll
        for (int i = 0; i < HELD_PREFIX; i++)
            if (i < work.product.prefix_length)
                bits = bits & __ldg(held[i] + at);
        for (uint32_t i = HELD_PREFIX; i < work.product.prefix_length; i++)
            bits = bits & __ldg(work.bitmaps + work.prefix[i] * work.stride + at);
        return bits;
    }
};

__device__ bool find_work(const ProductLaunch &launch, size_t slice_words, Work *work)
{
    uint32_t index = blockIdx.x * WARPS_PER_BLOCK + threadIdx.x / WARP;
    size_t first_word = blockIdx.y * slice_words;

    if (index >= launch.tile_count)
        return false;
    work->tile = AT(&launch, tiles)[index];
    work->product = AT(&launch, products)[work->tile.product];
    work->bitmaps = reinterpret_cast<const uint4 *>(AT(&launch, bitmaps) + first_word);
    work->stride = launch.stride / 2;
    work->prefix = AT(&launch, ids) + work->product.first_id;
    work->length = min(slice_words, launch.words - first_word) / 2;
    work->rows =
        min(launch.tile_side, work->product.first_row + work->product.rows - work->tile.row);
    work->columns = min(launch.tile_side, work->product.columns - work->tile.column);
    return true;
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
__device__ void tensor_tile(const Work &work, uint32_t *counts)
{
    constexpr int PAIRS = (ROWS + 1) / 2;
    const uint32_t group = threadIdx.x % WARP / 4;
    const uint32_t quarter = threadIdx.x % 4;
    const Prefix prefix(work);
    const uint4 *rows[ROWS];
    const uint4 *columns[COLUMNS];
    int sums[PAIRS][COLUMNS][4] = {};

#pragma unroll
    for (int r = 0; r < ROWS; r++)
        rows[r] = work.member(work.tile.row + 8 * r + group);
#pragma unroll
    for (int c = 0; c < COLUMNS; c++)
        columns[c] = work.member(work.tile.column + 8 * c + group);
    for (uint32_t at = quarter; at < work.length; at += 4) {
        uint4 shared = prefix.load(work, at);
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
                work.add(counts, 16 * p + 8 * (i / 2) + group, 8 * c + 2 * quarter + i % 2,
                         sums[p][c][i]);
}

template <int ROWS> __device__ void tensor_tile_of_rows(const Work &work, uint32_t *counts)
{
    if (work.tile.row == work.tile.column && work.columns <= 8 * ROWS)
        tensor_tile<ROWS, ROWS, true>(work, counts);
    else if (work.columns <= 16)
        tensor_tile<ROWS, 2, false>(work, counts);
    else
        tensor_tile<ROWS, 4, false>(work, counts);
}
#endif

__global__ void __launch_bounds__(WARPS_PER_BLOCK *WARP, 2)
    tensor_tiles(ProductLaunch launch, size_t slice_words)
{
#if HAS_BIT_TENSORS(__CUDA_ARCH__ / 10)
    Work work;

    if (!find_work(launch, slice_words, &work))
        return;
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

/* Each lane holds the whole tile in registers, for its own share of the baskets. */
template <int SIDE>
__global__ void __launch_bounds__(WARPS_PER_BLOCK *WARP)
    popc_tiles(ProductLaunch launch, size_t slice_words)
{
    Work work;

    if (!find_work(launch, slice_words, &work))
        return;

    const Prefix prefix(work);
    const bool is_diagonal = work.tile.row == work.tile.column;
    const bool is_triangle = is_diagonal && work.product.triangular;
    const uint4 *rows[SIDE];
    const uint4 *columns[SIDE];
    uint32_t sums[SIDE][SIDE] = {};

#pragma unroll
    for (int i = 0; i < SIDE; i++) {
        rows[i] = work.member(work.tile.row + i);
        columns[i] = work.member(work.tile.column + i);
    }
    for (uint32_t at = threadIdx.x % WARP; at < work.length; at += WARP) {
        uint4 shared = prefix.load(work, at);
        uint4 b[SIDE] = {};

#pragma unroll
        for (int c = 0; c < SIDE; c++)
            if (c < work.columns)
                b[c] = __ldg(columns[c] + at) & shared;
#pragma unroll
        for (int r = 0; r < SIDE; r++) {
            if (r >= work.rows)
                continue;

            uint4 a = is_diagonal ? b[r] : __ldg(rows[r] + at);
#pragma unroll
            for (int c = 0; c < SIDE; c++)
                if (c < work.columns && (c < r || !is_triangle))
                    sums[r][c] += count_bits(a & b[c]);
        }
    }
#pragma unroll
    for (int r = 0; r < SIDE; r++) {
#pragma unroll
        for (int c = 0; c < SIDE; c++) {
            uint32_t sum = warp_sum(sums[r][c]);

            if (threadIdx.x % WARP == 0)
                work.add(AT(&launch, counts), r, c, sum);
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
    size_t filling = divide_up(launch.words, divide_up(WANTED_WARPS, launch.tile_count));
    size_t slice_words =
        round_up(MAX(MIN(filling, LONGEST_SLICE_WORDS), divide_up(launch.words, MOST_SLICES)),
                 DEVICE_WORD_GROUP);
    dim3 grid(divide_up(launch.tile_count, WARPS_PER_BLOCK), divide_up(launch.words, slice_words));
    auto kernel = launch.tile_side == TENSOR_TILE ? tensor_tiles
                  : launch.tile_side == POPC_TILE ? popc_tiles<POPC_TILE>
                                                  : popc_tiles<SMALL_TILE>;

    kernel<<<grid, WARPS_PER_BLOCK * WARP, 0, stream>>>(launch, slice_words);
    return cudaGetLastError();
}
