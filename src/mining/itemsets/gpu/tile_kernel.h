/*
 * Classes as 1-bit matrix products, on any GPU. A warp takes one tile over one slice of the
 * baskets, and adds its counts by atomics. Slices are the grid's slow dimension, so that the groups
 * running together read the same part of every bitmap and find it in the cache.
 */
#pragma once

#include "device/warp.h"
#include "mining/itemsets/gpu/kernels.h"

/* The prefix's first items are looked up once, and the rest in every round. */
#define HELD_PREFIX 3

/* A warp's tile, and its slice as a range of 128-bit vectors. */
typedef struct TileWork {
    Product product;
    Tile tile;
    GLOBAL const uint4 *bitmaps;
    size_t stride;
    GLOBAL const uint32_t *prefix;
    GLOBAL const uint4 *held[HELD_PREFIX];
    uint32_t length;
    uint32_t rows;
    uint32_t columns;
} TileWork;

ON_GPU TileWork tile_work(const ProductLaunch *launch, uint32_t index, size_t slice,
                          size_t slice_words)
{
    size_t first_word = slice * slice_words;
    TileWork work;

    work.tile = AT(launch, tiles)[index];
    work.product = AT(launch, products)[work.tile.product];
    work.bitmaps = (GLOBAL const uint4 *)(AT(launch, bitmaps) + first_word);
    work.stride = launch->stride / 2;
    work.prefix = AT(launch, ids) + work.product.first_id;
#pragma unroll
    for (uint32_t i = 0; i < HELD_PREFIX; i++)
        work.held[i] =
            work.bitmaps + (i < work.product.prefix_length ? work.prefix[i] * work.stride : 0);
    work.length = (uint32_t)MIN(slice_words, launch->words - first_word) / 2;
    work.rows = min(launch->tile_side, work.product.first_row + work.product.rows - work.tile.row);
    work.columns = min(launch->tile_side, work.product.columns - work.tile.column);
    return work;
}

/* Places past the product's edge repeat its last bitmap, and their counts are dropped. */
ON_GPU GLOBAL const uint4 *tile_member(const TileWork *work, uint32_t column)
{
    return work->bitmaps + work->prefix[work->product.prefix_length +
                                        min(column, product_members(&work->product) - 1)] *
                               work->stride;
}

ON_GPU uint4 prefix_bits(const TileWork *work, uint32_t at)
{
    uint4 bits = ALL_BITS;

#pragma unroll
    for (uint32_t i = 0; i < HELD_PREFIX; i++)
        if (i < work->product.prefix_length)
            bits = bits & READ_ONLY(work->held[i] + at);
    for (uint32_t i = HELD_PREFIX; i < work->product.prefix_length; i++)
        bits = bits & READ_ONLY(work->bitmaps + work->prefix[i] * work->stride + at);
    return bits;
}

ON_GPU void add_to_cell(const TileWork *work, GLOBAL uint32_t *counts, uint32_t row,
                        uint32_t column, uint32_t count)
{
    row += work->tile.row;
    column += work->tile.column;
    if (count > 0 && product_has_cell(&work->product, row, column))
        shared_add(&counts[product_cell(&work->product, row, column)], count);
}

/*
 * Counts the whole tile for one lane's share of the baskets. `side` must be a constant, so that all
 * sums stay in registers.
 */
ON_GPU void count_tile_share(const TileWork *work, const uint32_t side,
                             uint32_t sums[POPC_TILE][POPC_TILE])
{
    const bool is_diagonal = work->tile.row == work->tile.column;
    const bool is_triangle = is_diagonal && work->product.triangular;
    GLOBAL const uint4 *rows[POPC_TILE];
    GLOBAL const uint4 *columns[POPC_TILE];

#pragma unroll
    for (uint32_t i = 0; i < POPC_TILE; i++) {
        rows[i] = tile_member(work, work->tile.row + i);
        columns[i] = tile_member(work, work->tile.column + i);
    }
    for (uint32_t at = OWN_LANE; at < work->length; at += WARP_LANES) {
        uint4 shared = prefix_bits(work, at);
        uint4 b[POPC_TILE];

#pragma unroll
        for (uint32_t c = 0; c < POPC_TILE; c++)
            b[c] = c < side && c < work->columns ? READ_ONLY(columns[c] + at) & shared : shared;
#pragma unroll
        for (uint32_t r = 0; r < POPC_TILE; r++) {
            if (r >= side || r >= work->rows)
                continue;

            uint4 a = is_diagonal ? b[r] : READ_ONLY(rows[r] + at);
#pragma unroll
            for (uint32_t c = 0; c < POPC_TILE; c++)
                if (c < side && c < work->columns && (c < r || !is_triangle))
                    sums[r][c] += count_bits(a & b[c]);
        }
    }
}
