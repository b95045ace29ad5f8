/* Sizes batches, cuts products into tiles, and runs them. */
#include "mining/itemsets/gpu/product.h"

#include "mining/itemsets/gpu/unpacking.h"

#define MOST_BATCH_CELLS (2 * MEGABYTE)
#define MOST_CPU_BATCH_CELLS (64 * KILOBYTE)

/* A cost counts cells with this margin, which also bounds the batch's ids, products and tiles. */
#define MARGIN 8
#define INPUT_BYTES_PER_COST 2

#define WANTED_SLOTS 8192

enum {
    LARGE_TILES,
    SMALL_TILES
};

/*
 * The forced kernel if every device has it. UNDECIDED takes tensor tiles, and POPC for small
 * classes.
 */
static ProductKernel choose_kernel(const Job *job)
{
    ProductKernel wanted = plan_forced(job, CHOICE_GPU_KERNEL);
    bool has_tensor_cores = true;

    for (int i = 0; i < job->device_count; i++)
        has_tensor_cores &= job->devices[i].lane.has_tensor_cores;
    if (job->devices[0].is_cpu)
        return UNDECIDED;
    if (wanted == PRODUCT_CANDIDATE ? devices_have_kernel(job, &candidate_blocks_kernel)
                                    : has_tensor_cores)
        return wanted;
    return PRODUCT_POPC;
}

const char *product_kernel_name(const ProductCounter *counter)
{
    return counter->kernel == PRODUCT_CANDIDATE ? "block per candidate"
           : counter->kernel == PRODUCT_POPC    ? "popc tiles"
                                                : "tensor tiles";
}

/* So that a batch takes a few milliseconds, and a cancel is seen soon. */
static size_t wanted_batch_cost(const Job *job, const ProductCounter *counter)
{
    double slowdown = counter->kernel == PRODUCT_CANDIDATE ? 16
                      : counter->kernel == PRODUCT_POPC    ? 4
                                                           : 1;
    size_t in_time = (size_t)(job->devices[0].lane.costs->products.batch_words / slowdown /
                              (double)counter->bitmaps.stride);

    return MIN(in_time, job->devices[0].is_cpu ? MOST_CPU_BATCH_CELLS : MOST_BATCH_CELLS);
}

/* A difference that stops at 0. */
static size_t minus(size_t bytes, size_t taken)
{
    return bytes - MIN(bytes, taken);
}

/* Sets the batch's cost, and returns what a batch takes of `room` besides bitmaps. */
static size_t size_batches(Worker *owner, ProductCounter *counter, size_t room)
{
    const BitMatrix *bitmaps = &counter->bitmaps;
    size_t wanted = wanted_batch_cost(owner->job, counter);
    size_t one_row = (2 * MARGIN + 1) * (bitmaps->rows + MARGIN);
    size_t word_bytes = bitmaps->rows * sizeof(uint64_t);

    counter->batch_cost = MAX(tally_cell_limit(owner, wanted), one_row);

    size_t bytes = tally_bytes(counter->batch_cost) + INPUT_BYTES_PER_COST * counter->batch_cost;
    if (bytes + bitmaps->stride * word_bytes <= room || counter->kernel == PRODUCT_CANDIDATE)
        return bytes;

    /* Each batch will upload all bitmaps, so batches get half of the room. Hits reuse the other. */
    size_t per_cost = sizeof(uint32_t) + INPUT_BYTES_PER_COST;
    size_t share =
        minus(room, SELECT_SCRATCH_BYTES + MAX(room / 2, DEVICE_WORD_GROUP * word_bytes));
    counter->batch_cost = MAX(host_cell_limit(owner, MIN(wanted, share / per_cost)), one_row);
    counter->streams = true;
    return SELECT_SCRATCH_BYTES + per_cost * counter->batch_cost;
}

/* A GPU builds resident bitmaps itself. Those that stream must lie on the host. */
static void make_resident(Worker *owner, ProductCounter *counter, const ItemView *columns)
{
    Job *job = owner->job;
    BitMatrix *bitmaps = &counter->bitmaps;
    size_t bytes = bitmaps->rows * bitmaps->stride * sizeof(uint64_t);

    for (Device *device = job->devices; device < job->devices + job->device_count; device++) {
        bool unpacks = !counter->streams && !device->is_cpu &&
                       device_room(device) >= bytes + unpacking_bytes(columns) + POOL_SLACK;
        PoolOffset *place = &counter->resident[device->index];

        if (unpacks) {
            *place = device_take_zeroed(owner, device, bytes);
            unpack_baskets(owner, device, columns, (UnpackTarget){*place, bitmaps->stride, 1});
            continue;
        }
        if (!bitmaps->words)
            bitmaps->words = view_bitmaps(owner, columns, bitmaps->stride);
        if (!counter->streams)
            *place = device_place_large(owner, device, bitmaps->words, bytes);
    }
}

/* Takes `wanted_bytes` more from what is left, if any is. */
static ProductCounter *reserve_pools(Worker *owner, size_t bitmap_count, size_t bits,
                                     ProductKernel kernel, size_t spare_bytes, size_t wanted_bytes)
{
    Job *job = owner->job;
    BitMatrix bitmaps = {NULL, bitmap_count, round_up(words_for(bits), DEVICE_WORD_GROUP)};
    ProductCounter *counter = NEW_ZEROED(owner, ProductCounter, 1);
    size_t room = minus(devices_limit(job), spare_bytes + POOL_SLACK);
    size_t slots = job->devices[0].is_cpu ? 0 : bitmaps.rows;

    counter->bitmaps = bitmaps;
    counter->kernel = kernel;
    if (!job->devices[0].is_cpu)
        plan_record(job, CHOICE_GPU_KERNEL, counter->kernel ?: PRODUCT_TENSOR);
    counter->batches = NEW_PER_WORKER(owner, ProductBatch);

    size_t batch_bytes = size_batches(owner, counter, room);
    room = minus(room, batch_bytes);
    if (counter->kernel == PRODUCT_CANDIDATE) {
        size_t affordable = room / 2 / (bitmaps.stride * sizeof(uint64_t));

        counter->slot_count = MAX(MIN(affordable, WANTED_SLOTS), bitmaps.rows + 1);
        slots += counter->slot_count + CANDIDATE_OUTPUT_SLOTS;
    }

    size_t groups = room / MAX(slots, 1) / sizeof(uint64_t) / DEVICE_WORD_GROUP;
    counter->block_words = MIN(MAX(groups, 1) * DEVICE_WORD_GROUP, bitmaps.stride);
    counter->streams |= counter->block_words < bitmaps.stride;

    size_t slot_bytes = slots * counter->block_words * sizeof(uint64_t);
    devices_reserve(owner, spare_bytes + batch_bytes + slot_bytes +
                               MIN(minus(room, slot_bytes), wanted_bytes));
    return counter;
}

ProductCounter *product_counter_create(Worker *owner, const ItemView *columns, size_t spare_bytes)
{
    /* Unpacking is faster with room for large chunks. */
    size_t chunk_bytes = owner->job->devices[0].driver->is_host ? 0 : unpacking_room(columns);
    ProductCounter *counter = reserve_pools(owner, columns->item_count, columns->dataset->count,
                                            choose_kernel(owner->job), spare_bytes, chunk_bytes);

    make_resident(owner, counter, columns);
    return counter;
}

/* The block-per-candidate kernel knows only rows that are columns. */
ProductCounter *product_counter_reserve(Worker *owner, size_t bitmap_count, size_t bits,
                                        size_t spare_bytes)
{
    ProductKernel kernel = choose_kernel(owner->job);

    return reserve_pools(owner, bitmap_count, bits,
                         kernel == PRODUCT_CANDIDATE ? PRODUCT_POPC : kernel, spare_bytes, 0);
}

size_t product_cost(const ProductCounter *counter, Product shape)
{
    size_t cost = ((size_t)shape.rows + MARGIN) * (shape.columns + MARGIN) +
                  (size_t)MARGIN * shape.prefix_length;

    if (counter->kernel != PRODUCT_CANDIDATE)
        return cost;

    size_t slots = (size_t)shape.prefix_length + shape.columns;
    return MAX(cost, divide_up(slots * counter->batch_cost, counter->slot_count));
}

Product product_piece(const ProductCounter *counter, Product shape)
{
    for (;;) {
        if (shape.triangular)
            shape.columns = shape.first_row + shape.rows;
        if (shape.rows == 1 || product_cost(counter, shape) <= counter->batch_cost)
            return shape;
        shape.rows = (uint32_t)power_of_two_from(shape.rows) / 2;
    }
}

ProductBatch *product_batch_begin(Worker *worker, const ProductCounter *counter)
{
    ProductBatch *batch = &counter->batches[worker->index];

    batch->products.count = batch->ids.count = batch->cells = batch->cost = 0;
    batch->tiles[LARGE_TILES].count = batch->tiles[SMALL_TILES].count = 0;
    return batch;
}

bool product_fits(const Worker *worker, const ProductCounter *counter, Product shape)
{
    size_t so_far = counter->batches[worker->index].cost;

    return so_far + product_cost(counter, shape) <= counter->batch_cost;
}

static uint32_t tile_side(const ProductCounter *counter, int size)
{
    return size == SMALL_TILES               ? SMALL_TILE
           : counter->kernel == PRODUCT_POPC ? POPC_TILE
                                             : TENSOR_TILE;
}

uint32_t *product_add(Worker *worker, const ProductCounter *counter, Product shape)
{
    ProductBatch *batch = &counter->batches[worker->index];
    uint32_t index = (uint32_t)batch->products.count;
    int size = shape.columns <= SMALL_TILE && counter->kernel != PRODUCT_TENSOR ? SMALL_TILES
                                                                                : LARGE_TILES;
    uint32_t side = tile_side(counter, size);

    shape.first_id = (uint32_t)batch->ids.count;
    shape.first_cell = (uint32_t)batch->cells;
    batch->cells += (size_t)shape.rows * shape.columns;
    batch->cost += product_cost(counter, shape);
    VECTOR_PUSH(worker, &batch->products, shape);
    for (uint32_t row = shape.first_row; row < shape.first_row + shape.rows; row += side) {
        /* A triangular product needs only the tiles left of its diagonal. */
        uint32_t end =
            shape.triangular ? MIN(row + side, shape.first_row + shape.rows) - 1 : shape.columns;

        for (uint32_t column = 0; column < end; column += side)
            VECTOR_PUSH(worker, &batch->tiles[size], (Tile){index, row, column});
    }

    size_t ids = (size_t)shape.prefix_length + product_members(&shape);
    return VECTOR_EXTEND(worker, &batch->ids, ids);
}

/* The same range of words from every item's bitmap, which is one block of baskets. */
static HostRows block_of(const BitMatrix *bitmaps, size_t first_word, size_t words)
{
    return (HostRows){(const char *)(bitmaps->words + first_word), words * sizeof(uint64_t),
                      bitmaps->rows, bitmaps->stride * sizeof(uint64_t)};
}

/* Launches the kernels for one block of baskets, which add to the same counts as all others. */
static void count_block(Worker *worker, Device *device, const ProductCounter *counter,
                        ProductLaunch *launch, const PoolOffset *tiles)
{
    const ProductBatch *batch = &counter->batches[worker->index];

    if (counter->kernel == PRODUCT_CANDIDATE) {
        device_launch(worker, device, &candidate_blocks_kernel, launch);
        return;
    }
    for (int size = LARGE_TILES; size <= SMALL_TILES; size++) {
        launch->tiles.offset = tiles[size];
        launch->tile_count = (uint32_t)batch->tiles[size].count;
        launch->tile_side = tile_side(counter, size);
        if (launch->tile_count > 0)
            device_launch(worker, device, &tiles_kernel, launch);
    }
}

void product_batch_count(Worker *worker, const ProductCounter *counter, uint32_t min_count)
{
    ProductBatch *batch = &counter->batches[worker->index];

    batch->hits.count = 0;
    if (batch->cells == 0)
        return;

    Device *device = device_acquire(worker);
    size_t block_bytes = counter->block_words * sizeof(uint64_t);
    ProductLaunch launch = {
        .bitmaps = {counter->resident[device->index]},
        .product_count = (uint32_t)batch->products.count,
        .id_count = (uint32_t)batch->ids.count,
        .cells = (uint32_t)batch->cells,
    };
    PoolOffset tiles[2] = {0};

    launch.counts.offset = device_take_zeroed(worker, device, batch->cells * sizeof(uint32_t));
    launch.products.offset =
        device_place(worker, device, batch->products.data, batch->products.count * sizeof(Product));
    launch.ids.offset =
        device_place(worker, device, batch->ids.data, batch->ids.count * sizeof(uint32_t));
    if (counter->kernel == PRODUCT_CANDIDATE)
        launch.slots.offset =
            device_take(worker, device, (launch.id_count + CANDIDATE_OUTPUT_SLOTS) * block_bytes);
    for (int size = LARGE_TILES; size <= SMALL_TILES && counter->kernel != PRODUCT_CANDIDATE;
         size++)
        tiles[size] = device_place(worker, device, batch->tiles[size].data,
                                   batch->tiles[size].count * sizeof(Tile));

    size_t before_block = device->used;
    if (counter->streams)
        launch.bitmaps.offset = device_take(worker, device, counter->bitmaps.rows * block_bytes);

    for (size_t first = 0; first < counter->bitmaps.stride; first += counter->block_words) {
        launch.words = launch.stride = MIN(counter->block_words, counter->bitmaps.stride - first);
        if (counter->streams)
            device_upload(worker, device, launch.bitmaps.offset,
                          block_of(&counter->bitmaps, first, launch.words));
        count_block(worker, device, counter, &launch, tiles);
    }
    device->used = before_block;
    device_select(worker, device, launch.counts.offset, batch->cells, min_count, &batch->hits);
    device_release(worker, device);
}
