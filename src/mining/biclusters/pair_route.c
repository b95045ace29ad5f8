/* The pair route: every pair of rows, on all threads or on the GPUs (after CUBiBit). */
#include "runtime/threads.h"
#include "mining/biclusters/bibit.h"
#include "device/hits.h"

#define PAIRS_PER_RANGE 8192
#define FIRST_BATCH_PAIRS 16384
#define MOST_BATCH_PAIRS (4 * MEGABYTE)
#define MOST_PATTERN_BYTES (32 * MEGABYTE)

/* What a pair costs depends on the data, so batches grow or shrink to about this duration. */
#define BATCH_SECONDS 0.004

void bibit_report_pair(Worker *worker, void *bibit, RowPair pair)
{
    (void)pair;
    bibit_report(worker, bibit);
    bibit_scratch(worker, bibit)->min_cells = bibit_floor(bibit);
}

static void search_range(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Bibit *bibit = argument;

    search_pairs(worker, &bibit->matrix, bibit_scratch(worker, bibit), begin, end,
                 bibit_report_pair, argument);
    job_step_done(worker->job);
}

void pair_route_on_cpu(Worker *owner, void *argument)
{
    Bibit *bibit = argument;
    uint64_t pairs = pair_count(bibit->matrix.rows);
    size_t grain = CLAMP(pairs / 16 / (size_t)owner->job->threads, 16, PAIRS_PER_RANGE);

    bibit_begin_attempt(owner, bibit);
    job_name_algorithm(owner, "row pairs");
    job_begin_steps(owner->job, divide_up(pairs, grain));
    parallel_for(owner, pairs, grain, search_range, bibit);
}

typedef struct DevicePairs {
    const Bibit *bibit;
    RowPairLaunch *resident; /* per device */
    NoiseLaunch *noise;      /* likewise */
    size_t most_pairs;
    size_t most_patterns; /* in one product; 0 without noise */
    atomic_size_t batch_pairs;
    atomic_uint_fast64_t next_pair;
} DevicePairs;

/*
 * Of the pairs that were found, lists those whose patterns have enough members. Returns how many.
 */
static uint32_t keep_noisy(Worker *worker, Device *device, const DevicePairs *search,
                           uint32_t found)
{
    NoiseLaunch launch = search->noise[device->index];
    uint32_t count;

    launch.min_cells = bibit_floor(search->bibit);
    launch.kept_count.offset = device_take_zeroed(worker, device, sizeof count);
    for (; found > 0; found -= launch.pattern_count) {
        launch.elements = launch.pattern_count = (uint32_t)MIN(found, search->most_patterns);
        device_launch(worker, device, &write_pattern_kernel, &launch);
        launch.elements *= divide_up(launch.shape.rows, ROWS_PER_ELEMENT);
        device_launch(worker, device, &count_members_kernel, &launch);
        launch.elements = launch.pattern_count;
        device_launch(worker, device, &keep_pattern_kernel, &launch);
        launch.pairs.offset += launch.pattern_count * sizeof(RowPair);
    }
    device_fetch(worker, device, &count, launch.kept_count.offset, sizeof count);
    return count;
}

/* Returns false when no pairs are left. */
static bool run_batch(Worker *worker, DevicePairs *search, BibitScratch *own)
{
    Device *device = device_acquire(worker);
    RowPairLaunch launch = search->resident[device->index];
    uint64_t total = pair_count(launch.shape.rows);
    size_t size = search->batch_pairs;
    double start = clock_seconds();
    uint32_t count = 0;

    launch.first_pair = atomic_fetch_add(&search->next_pair, size);
    if (launch.first_pair < total) {
        launch.pair_count = (uint32_t)MIN(size, total - launch.first_pair);
        launch.found_count.offset = device_take_zeroed(worker, device, sizeof count);
        device_launch(worker, device, &row_pairs_kernel, &launch);
        device_fetch(worker, device, &count, launch.found_count.offset, sizeof count);
        if (search->most_patterns > 0) {
            count = keep_noisy(worker, device, search, count);
            launch.found.offset = search->noise[device->index].kept.offset;
        }
        device_fetch(worker, device, VECTOR_RESERVE(worker, &own->found, count),
                     launch.found.offset, count * sizeof(RowPair));
        size = clock_seconds() - start < BATCH_SECONDS ? 2 * size : size / 2;
        search->batch_pairs = MIN(MAX(size, FIRST_BATCH_PAIRS), search->most_pairs);
        worker->job->steps_done += launch.pair_count;
    }
    own->found.count = count;
    device_release(worker, device);
    return launch.first_pair < total;
}

/* While this thread writes a batch's biclusters, another has the device. */
static void run_batches(Worker *worker, void *argument)
{
    DevicePairs *search = argument;
    const Bibit *bibit = search->bibit;
    BibitScratch *own = &bibit->scratch[worker->index];

    while (run_batch(worker, search, own)) {
        for (size_t i = 0; i < own->found.count; i++) {
            meet_rows(worker, &bibit->matrix, bibit_scratch(worker, bibit), own->found.data[i]);
            if (complete_pattern(worker, &bibit->matrix, &own->pairs, bibit_floor(bibit)))
                bibit_report(worker, bibit);
        }
        job_poll(worker);
    }
}

static size_t pattern_bytes(const PairMatrix *matrix)
{
    return matrix->row_words * sizeof(uint64_t) + sizeof(NoisyPattern);
}

/* Sets how many patterns a product has, and returns the room that products need. */
static size_t size_products(Worker *owner, DevicePairs *search)
{
    const Bibit *bibit = search->bibit;
    size_t room = MIN(MIN(MOST_PATTERN_BYTES, devices_limit(owner->job) / 8), job_room(owner) / 16);

    if (!bibit->membership.allowed_misses)
        return 0;
    search->most_patterns = MIN(room / pattern_bytes(&bibit->matrix), search->most_pairs / 4) + 1;
    return search->most_patterns * pattern_bytes(&bibit->matrix) +
           search->most_pairs * sizeof(RowPair) +
           (bibit->baskets->item_count + 1) * sizeof(uint32_t);
}

static NoiseLaunch place_products(Worker *owner, Device *device, const DevicePairs *search,
                                  const RowPairLaunch *pairs)
{
    const Bibit *bibit = search->bibit;
    NoiseLaunch launch = {.shape = bibit->matrix,
                          .by_row = {pairs->by_row.offset},
                          .weights = {pairs->weights.offset},
                          .min_members = bibit->membership.min_members,
                          .pairs = {pairs->found.offset}};

    launch.allowed_misses.offset =
        device_place(owner, device, bibit->membership.allowed_misses,
                     (bibit->baskets->item_count + 1) * sizeof(uint32_t));
    launch.words.offset = device_take(
        owner, device, search->most_patterns * bibit->matrix.row_words * sizeof(uint64_t));
    launch.patterns.offset =
        device_take(owner, device, search->most_patterns * sizeof(NoisyPattern));
    launch.kept.offset = device_take(owner, device, search->most_pairs * sizeof(RowPair));
    return launch;
}

/* Puts the matrix on every device, and has all threads take batches of pairs. */
void pair_route_on_devices(Worker *owner, void *argument)
{
    Job *job = owner->job;
    Bibit *bibit = argument;
    const PairMatrix *matrix = &bibit->matrix;
    size_t row_bytes = (size_t)matrix->rows * matrix->row_words * sizeof(uint64_t);
    size_t column_bytes = bibit->baskets->item_count * matrix->column_words * sizeof(uint64_t);
    size_t weight_bytes = matrix->repeated_rows * sizeof(uint32_t);
    size_t scratch_bytes = (size_t)ROW_PAIR_WARPS * matrix->column_words * sizeof(uint64_t);
    size_t most_pairs =
        MIN(8 * tally_cell_limit(owner, MOST_BATCH_PAIRS / 8), pair_count(matrix->rows)) + 1;
    DevicePairs search = {bibit,
                          NEW(owner, RowPairLaunch, job->device_count),
                          NEW(owner, NoiseLaunch, job->device_count),
                          most_pairs,
                          0,
                          MIN(most_pairs, FIRST_BATCH_PAIRS),
                          0};

    bibit_begin_attempt(owner, bibit);
    job_name_algorithm(owner, "row pairs");
    job_begin_steps(job, pair_count(matrix->rows));
    devices_reserve(owner, row_bytes + column_bytes + weight_bytes + scratch_bytes +
                               most_pairs * sizeof(RowPair) + size_products(owner, &search));
    for (int i = 0; i < job->device_count; i++) {
        Device *device = &job->devices[i];
        RowPairLaunch *launch = &search.resident[i];

        *launch = (RowPairLaunch){.shape = *matrix};
        launch->by_row.offset = device_place(owner, device, matrix->by_row, row_bytes);
        launch->by_column.offset = device_place(owner, device, matrix->by_column, column_bytes);
        launch->weights.offset = device_place(owner, device, matrix->weights, weight_bytes);
        launch->scratch.offset = device_take(owner, device, scratch_bytes);
        launch->found.offset = device_take(owner, device, most_pairs * sizeof(RowPair));
        if (search.most_patterns > 0)
            search.noise[i] = place_products(owner, device, &search, launch);
    }
    threads_run(owner, MAX_THREADS, run_batches, &search);
}
