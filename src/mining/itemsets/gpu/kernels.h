/* The kernels that count itemsets: 1-bit matrix products, and Apriori's candidate slicing. */
#pragma once

#include "device/launch.h"

/* A warp counts a square tile of a product, whose side depends on the instruction that it uses. */
#define TENSOR_TILE 32
#define POPC_TILE 8
#define SMALL_TILE 4

/* The blocks of the block-per-candidate kernel. A prime, so that they share a triangle evenly. */
#define CANDIDATE_OUTPUT_SLOTS 1051

/*
 * A 1-bit matrix product. The ids from `first_id` on name the prefix's bitmaps and then the
 * members'. The columns are the first members, and the rows any range of them. A cell counts the
 * bits that its row, its column and the whole prefix share. A triangular product has cells only
 * where column < row.
 */
typedef struct Product {
    uint32_t first_id;
    uint32_t prefix_length;
    uint32_t columns;
    uint32_t first_row;
    uint32_t rows;
    uint32_t triangular;
    uint32_t first_cell;
} Product;

ANY_DEVICE uint32_t product_members(const Product *product)
{
    return MAX(product->columns, product->first_row + product->rows);
}

ANY_DEVICE bool product_has_cell(const Product *product, uint32_t row, uint32_t column)
{
    return row < product->first_row + product->rows && column < product->columns &&
           (!product->triangular || column < row);
}

ANY_DEVICE uint32_t product_cell(const Product *product, uint32_t row, uint32_t column)
{
    return product->first_cell + (row - product->first_row) * product->columns + column;
}

typedef struct Tile {
    uint32_t product;
    uint32_t row;
    uint32_t column;
} Tile;

/* Adds to `counts`, by tiles of `tile_side` or with a block per candidate. */
typedef struct ProductLaunch {
    GLOBAL char *pool;
    IN_POOL(const uint64_t) bitmaps;
    size_t stride;
    size_t words;
    IN_POOL(const Product) products;
    uint32_t product_count;
    IN_POOL(const uint32_t) ids;
    uint32_t id_count;
    IN_POOL(uint32_t) counts;
    uint32_t cells;

    IN_POOL(const Tile) tiles;
    uint32_t tile_count;
    uint32_t tile_side;

    IN_POOL(uint64_t) slots; /* for candidate blocks: id_count + CANDIDATE_OUTPUT_SLOTS bitmaps */
} ProductLaunch;

#define LONGEST_SLICE_WORDS 2048
#define WANTED_WARPS 16384

/* A GPU's warp takes one tile over so many words. Few tiles get short slices, to fill the card. */
ANY_DEVICE size_t tile_slice_words(const ProductLaunch *launch)
{
    size_t filling = divide_up(launch->words, divide_up(WANTED_WARPS, launch->tile_count));

    return round_up(CLAMP(filling, 1, LONGEST_SLICE_WORDS), DEVICE_WORD_GROUP);
}

/*
 * Candidate slicing. Item i has the sorted basket ids from baskets[starts[i]] on. A candidate is
 * `length` items, the rarest first, and has one slice per basket of that item.
 */
typedef struct SliceLaunch {
    GLOBAL char *pool;
    IN_POOL(const uint32_t) baskets;
    IN_POOL(const uint32_t) starts;
    IN_POOL(const uint32_t) candidates;
    IN_POOL(const uint32_t) first_slices; /* a prefix sum, with the total at the end */
    uint32_t candidate_count;
    uint32_t length;
    uint32_t slice_count;
    IN_POOL(uint32_t) counts;
} SliceLaunch;

/* The index of the last element that is at most `value`, or 0 if there is none. */
ANY_DEVICE uint32_t last_at_most(GLOBAL const uint32_t *sorted, uint32_t count, uint32_t value)
{
    uint32_t at = 0;

    for (; count > 1; count -= count / 2)
        at += sorted[at + count / 2] <= value ? count / 2 : 0;
    return at;
}

ANY_DEVICE bool slice_matches(const SliceLaunch *launch, uint32_t candidate, uint32_t slice)
{
    GLOBAL const uint32_t *items = AT(launch, candidates) + (size_t)candidate * launch->length;
    uint32_t basket = AT(launch, baskets)[AT(launch, starts)[items[0]] + slice];

    for (uint32_t i = 1; i < launch->length; i++) {
        GLOBAL const uint32_t *list = AT(launch, baskets) + AT(launch, starts)[items[i]];
        uint32_t count = AT(launch, starts)[items[i] + 1] - AT(launch, starts)[items[i]];

        if (list[last_at_most(list, count, basket)] != basket)
            return false;
    }
    return true;
}

/* Whether one of the launch's slices matches. It also gives the slice's candidate. */
ANY_DEVICE bool numbered_slice_matches(const SliceLaunch *launch, uint32_t slice,
                                       uint32_t *candidate)
{
    GLOBAL const uint32_t *firsts = AT(launch, first_slices);
    uint32_t at = 0;

    for (uint32_t count = launch->candidate_count; count > 1; count -= count / 2)
        at += firsts[at + count / 2] - firsts[0] <= slice ? count / 2 : 0;
    *candidate = at;
    return slice < launch->slice_count &&
           slice_matches(launch, at, slice - (firsts[at] - firsts[0]));
}

DECLARE_KERNEL(tiles)
DECLARE_KERNEL(candidate_blocks)
DECLARE_KERNEL(slices)
