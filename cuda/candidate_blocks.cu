/*
 * The kernel of Frontier Expansion as published, kept as the baseline: a block intersects the two
 * bitmaps of one candidate, writes the intersection, and counts it.
 */
#include "launch.cuh"

namespace
{

constexpr unsigned THREADS = 256;

/* The last product whose `first` is at most `index`. */
__device__ Product product_at(const ProductLaunch &launch, uint32_t Product::*first, uint32_t index)
{
    uint32_t at = 0;

    for (uint32_t count = launch.product_count; count > 1; count -= count / 2)
        at += AT(&launch, products)[at + count / 2].*first <= index ? count / 2 : 0;
    return AT(&launch, products)[at];
}

__device__ uint4 *slot(const ProductLaunch &launch, size_t index)
{
    return reinterpret_cast<uint4 *>(AT(&launch, slots) + index * launch.stride);
}

/* Gives each member of a class the bitmap that the published search would have kept for it. */
__global__ void write_members(ProductLaunch launch)
{
    const Product product = product_at(launch, &Product::first_id, blockIdx.x);
    const uint4 *bitmaps = reinterpret_cast<const uint4 *>(AT(&launch, bitmaps));

    if (blockIdx.x < product.first_id + product.prefix_length)
        return;
    for (size_t at = threadIdx.x; at < launch.words / 2; at += THREADS) {
        uint4 bits = bitmaps[AT(&launch, ids)[blockIdx.x] * (launch.stride / 2) + at];

        for (uint32_t i = 0; i < product.prefix_length; i++)
            bits =
                bits & bitmaps[AT(&launch, ids)[product.first_id + i] * (launch.stride / 2) + at];
        slot(launch, blockIdx.x)[at] = bits;
    }
}

/* A block intersects one candidate's two bitmaps, writes the result and counts it. */
__global__ void count_candidates(ProductLaunch launch)
{
    uint4 *out = slot(launch, launch.id_count + blockIdx.x);

    for (uint32_t cell = blockIdx.x; cell < launch.cells; cell += gridDim.x) {
        const Product product = product_at(launch, &Product::first_cell, cell);
        uint32_t row = product.first_row + (cell - product.first_cell) / product.columns;
        uint32_t column = (cell - product.first_cell) % product.columns;

        if (!product_has_cell(&product, row, column))
            continue;

        const uint4 *a = slot(launch, product.first_id + product.prefix_length + row);
        const uint4 *b = slot(launch, product.first_id + product.prefix_length + column);
        uint32_t count = 0;
        for (size_t at = threadIdx.x; at < launch.words / 2; at += THREADS) {
            uint4 bits = a[at] & b[at];

            out[at] = bits;
            count += count_bits(bits);
        }
        add_together(&AT(&launch, counts)[cell], count);
    }
}

} // namespace

cudaError_t launch_candidate_blocks(const ProductLaunch &launch, cudaStream_t stream)
{
    write_members<<<launch.id_count, THREADS, 0, stream>>>(launch);
    count_candidates<<<CANDIDATE_OUTPUT_SLOTS, THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}
