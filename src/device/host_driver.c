/*
 * The CPU behind the device interface. It counts Apriori's candidates when there is no GPU, and
 * lets batching, pooling and recovery be tested on any machine.
 */
#include <stdio.h>

#include "biclusters/pairs.h"
#include "device/device.h"
#include "device/sequence_match.h"
#include "polyfit/sums.h"

#define EMULATED_MEMORY (1024 * MEGABYTE)

/* A tile's operands for this many words stay in the first two cache levels. */
#define SLICE_WORDS 512

static void select_cells(const SelectLaunch *launch)
{
    uint32_t found = 0;

    for (uint32_t cell = 0; cell < launch->cells; cell++)
        if (launch->counts[cell] >= launch->min_count)
            launch->hits[found++] = (Hit){cell, launch->counts[cell]};
    *launch->hit_count = found;
}

static void count_tile_slice(Worker *worker, const ProductLaunch *launch, Tile tile, uint32_t side,
                             size_t first_word, size_t words)
{
    const Product *product = &launch->products[tile.product];
    const uint32_t *prefix = launch->ids + product->first_id;
    const uint32_t *members = prefix + product->prefix_length;
    const uint64_t *base = launch->bitmaps + first_word;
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
        worker->bits->count_shared(row_bits, (BitmapRange){columns, cells, 0, words}, NULL, counts);
        for (uint32_t i = 0; i < cells; i++)
            launch->counts[product_cell(product, row, tile.column + i)] += counts[i];
        job_tick(worker, cells * words / 2);
    }
}

static void count_tile(Worker *worker, const ProductLaunch *launch, Tile tile, uint32_t side)
{
    for (size_t word = 0; word < launch->words; word += SLICE_WORDS)
        count_tile_slice(worker, launch, tile, side, word, MIN(SLICE_WORDS, launch->words - word));
}

static void count_candidates(Worker *worker, const ProductLaunch *launch)
{
    for (uint32_t index = 0; index < launch->product_count; index++) {
        const Product *product = &launch->products[index];

        for (uint32_t row = 0; row < product->rows; row++)
            for (uint32_t column = 0; column < product->columns; column++)
                count_tile(worker, launch, (Tile){index, product->first_row + row, column}, 1);
    }
}

static void count_slices(Worker *worker, const SliceLaunch *launch)
{
    for (uint32_t candidate = 0; candidate < launch->candidate_count; candidate++) {
        uint32_t slices = launch->first_slices[candidate + 1] - launch->first_slices[candidate];

        for (uint32_t slice = 0; slice < slices; slice++) {
            launch->counts[candidate] += slice_matches(launch, candidate, slice);
            job_tick(worker, 20);
        }
    }
}

static void set_bits(const SetBitsLaunch *launch)
{
    for (uint32_t sequence = 0; sequence < launch->sequence_count; sequence++)
        for (uint32_t i = launch->first_events[sequence]; i < launch->first_events[sequence + 1];
             i++)
            if (launch->first_bits[sequence] != NO_BIT)
                set_bit(launch->bitmaps + launch->events[i].item * launch->stride,
                        launch->first_bits[sequence] + launch->events[i].step);
}

static void count_extensions(Worker *worker, const ExtensionLaunch *launch,
                             const ExtensionTask *task)
{
    const uint32_t *candidates = launch->ids + task->candidates;
    uint32_t *counts = launch->counts + task->first_cell;

    for (size_t word = 0; word < launch->short_words; word++) {
        uint64_t ends = launch->section_ends[word];
        uint64_t bits = match_short(launch, task, word);

        for (uint32_t i = 0; bits && i < task->candidate_count; i++) {
            uint64_t allowed = candidates[i] & NEW_STEP ? after_first(bits, ends) : bits;

            counts[i] += (uint32_t)__builtin_popcountll(
                occupied_sections(allowed & item_word(launch, candidates[i], word), ends));
        }
        job_tick(worker, task->length + (bits ? task->candidate_count : 0));
    }
    for (uint32_t sequence = 0; sequence < launch->long_count; sequence++) {
        LongMatch match = match_long(launch, task, sequence);

        for (uint32_t i = 0; match.bit != NO_BIT && i < task->candidate_count; i++)
            counts[i] += extends_long(launch, &match, candidates[i]);
        job_tick(worker, task->length + task->candidate_count);
    }
}

static MineStatus launch_on_host(Lane *lane, const Launch *launch)
{
    Worker *worker = lane->worker;

    switch (launch->kind) {
    case KERNEL_ZERO:
        memset(launch->zero.memory, 0, launch->zero.bytes);
        break;
    case KERNEL_SELECT:
        select_cells(&launch->select);
        break;
    case KERNEL_TILES:
        for (uint32_t i = 0; i < launch->product.tile_count; i++)
            count_tile(worker, &launch->product, launch->product.tiles[i],
                       launch->product.tile_side);
        break;
    case KERNEL_CANDIDATE_BLOCKS:
        count_candidates(worker, &launch->product);
        break;
    case KERNEL_SLICES:
        count_slices(worker, &launch->slices);
        break;
    case KERNEL_SET_BITS:
        set_bits(&launch->set_bits);
        break;
    case KERNEL_EXTENSIONS:
        for (uint32_t i = 0; i < launch->extensions.task_count; i++)
            count_extensions(worker, &launch->extensions, &launch->extensions.tasks[i]);
        break;
    case KERNEL_ROW_PAIRS:
        find_row_pairs(worker, &launch->row_pairs);
        break;
    case KERNEL_POWER_SUMS:
        memset(launch->power_sums.sums, 0,
               POWER_SUM_COUNT(launch->power_sums.degree) * sizeof(Wide));
        power_sums_add(worker->bits->level, launch->power_sums.points, &launch->power_sums.frame,
                       launch->power_sums.degree, (Wide *)launch->power_sums.sums);
        break;
    }
    return MINE_OK;
}

static int count_cards(char *message)
{
    message[0] = '\0';
    return 1;
}

static void describe(int card, CardInfo *info)
{
    (void)card;
    *info = (CardInfo){"emulated GPU", EMULATED_MEMORY, true, "runs on the CPU, for tests"};
}

static MineStatus open_lane(Lane *lane)
{
    lane->free_bytes = EMULATED_MEMORY;
    lane->has_tensor_cores = true;
    return MINE_OK;
}

static MineStatus reserve(Lane *lane, size_t bytes)
{
    job_free(lane->worker, lane->pool);
    lane->pool = NULL;
    lane->pool = NEW(lane->worker, char, bytes);
    return MINE_OK;
}

static MineStatus fetch(Lane *lane, void *to, const void *from, size_t bytes)
{
    (void)lane;
    memcpy(to, from, bytes);
    return MINE_OK;
}

static MineStatus upload(Lane *lane, void **to, HostRows from)
{
    (void)lane;
    gather_rows(*to, from);
    return MINE_OK;
}

static MineStatus poll_lane(Lane *lane, bool *idle)
{
    (void)lane;
    *idle = true;
    return MINE_OK;
}

static void close_lane(Lane *lane)
{
    job_free(lane->worker, lane->pool);
}

const Driver *host_driver(void)
{
    static const Driver driver = {
        count_cards,    describe,  open_lane, reserve,    upload,
        launch_on_host, poll_lane, fetch,     close_lane,
    };

    return &driver;
}
