/* The itemset kernels on the CPU, which Apriori uses there, and the emulated GPU too. */
#include "device/device.h"
#include "mining/itemsets/gpu/kernels.h"
#include "mining/itemsets/gpu/level_kernels.h"
#include "mining/itemsets/gpu/unpack_kernel.h"

/* A tile's operands for this many words stay in the first two cache levels. */
#define SLICE_WORDS 512

/* Adds one range of words to the counts of a tile. */
static void count_tile_slice(Worker *worker, const ProductLaunch *launch, Tile tile, uint32_t side,
                             size_t first_word, size_t words)
{
    const Product *product = &AT(launch, products)[tile.product];
    const uint32_t *prefix = AT(launch, ids) + product->first_id;
    const uint32_t *members = prefix + product->prefix_length;
    const uint64_t *base = AT(launch, bitmaps) + first_word;
    uint32_t width = MIN(side, product->columns - tile.column);
    const uint64_t *columns[TENSOR_TILE];
    uint32_t counts[TENSOR_TILE];
    uint64_t shared[SLICE_WORDS];
    uint64_t row_bits[SLICE_WORDS];

    memset(shared, 0xFF, words * sizeof *shared);
    for (uint32_t i = 0; i < product->prefix_length; i++)
        worker->bits->mask(shared, shared, base + prefix[i] * launch->stride, words);
    for (uint32_t i = 0; i < width; i++)
        columns[i] = base + members[tile.column + i] * launch->stride;
    for (uint32_t row = tile.row; row < tile.row + side; row++) {
        if (!product_has_cell(product, row, tile.column))
            continue;

        uint32_t cells = product->triangular ? MIN(width, row - tile.column) : width;
        worker->bits->mask(row_bits, shared, base + members[row] * launch->stride, words);
        worker->bits->count_shared(row_bits, (BitmapRange){columns, cells, 0, words}, counts);
        for (uint32_t i = 0; i < cells; i++)
            AT(launch, counts)[product_cell(product, row, tile.column + i)] += counts[i];
        job_tick(worker, cells * words / 2);
    }
}

static void count_tile(Worker *worker, const ProductLaunch *launch, Tile tile, uint32_t side)
{
    for (size_t word = 0; word < launch->words; word += SLICE_WORDS)
        count_tile_slice(worker, launch, tile, side, word, MIN(SLICE_WORDS, launch->words - word));
}

static void count_tiles(Worker *worker, const void *argument)
{
    const ProductLaunch *launch = argument;

    for (uint32_t i = 0; i < launch->tile_count; i++)
        count_tile(worker, launch, AT(launch, tiles)[i], launch->tile_side);
}

static void count_candidates(Worker *worker, const void *argument)
{
    const ProductLaunch *launch = argument;

    for (uint32_t index = 0; index < launch->product_count; index++) {
        const Product *product = &AT(launch, products)[index];

        for (uint32_t row = 0; row < product->rows; row++)
            for (uint32_t column = 0; column < product->columns; column++)
                count_tile(worker, launch, (Tile){index, product->first_row + row, column}, 1);
    }
}

static void count_slices(Worker *worker, const void *argument)
{
    const SliceLaunch *launch = argument;

    for (uint32_t candidate = 0; candidate < launch->candidate_count; candidate++) {
        uint32_t slices =
            AT(launch, first_slices)[candidate + 1] - AT(launch, first_slices)[candidate];

        for (uint32_t slice = 0; slice < slices; slice++) {
            AT(launch, counts)[candidate] += slice_matches(launch, candidate, slice);
            job_tick(worker, 20);
        }
    }
}

const Kernel tiles_kernel = {"tiles", count_tiles};
const Kernel candidate_blocks_kernel = {"candidate_blocks", count_candidates};
const Kernel slices_kernel = {"slices", count_slices};

LEVEL_KERNELS(DEFINE_ELEMENTWISE)
UNPACK_KERNELS(DEFINE_ELEMENTWISE)
