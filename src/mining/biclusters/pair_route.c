/* The pair route: every pair of rows, on all threads or on the GPUs (after CUBiBit). */
#include "runtime/threads.h"
#include "mining/biclusters/bibit.h"
#include "device/hits.h"

#define PAIRS_PER_RANGE 8192
#define FIRST_BATCH_PAIRS 16384
#define MOST_BATCH_PAIRS (4 * MEGABYTE)

/* What a pair costs depends on the data, so batches grow or shrink to about this duration. */
#define BATCH_SECONDS 0.004

void bibit_report_pair(Worker *worker, void *bibit, RowPair pair)
{
    (void)pair;
    bibit_report(worker, bibit);
    bibit_scratch(worker, bibit)->min_cells = top_k_floor(((Bibit *)bibit)->top);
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
    size_t most_pairs;
    atomic_size_t batch_pairs;
    atomic_uint_fast64_t next_pair;
} DevicePairs;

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
            complete_pattern(worker, &bibit->matrix, &own->pairs);
            bibit_report(worker, bibit);
        }
        job_poll(worker);
    }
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
    DevicePairs search = {bibit, NEW(owner, RowPairLaunch, job->device_count), most_pairs,
                          MIN(most_pairs, FIRST_BATCH_PAIRS), 0};

    bibit_begin_attempt(owner, bibit);
    job_name_algorithm(owner, "row pairs");
    job_begin_steps(job, pair_count(matrix->rows));
    devices_reserve(owner, row_bytes + column_bytes + weight_bytes + scratch_bytes +
                               most_pairs * sizeof(RowPair));
    for (int i = 0; i < job->device_count; i++) {
        Device *device = &job->devices[i];
        RowPairLaunch *launch = &search.resident[i];

        *launch = (RowPairLaunch){.shape = *matrix};
        launch->by_row.offset = device_place(owner, device, matrix->by_row, row_bytes);
        launch->by_column.offset = device_place(owner, device, matrix->by_column, column_bytes);
        launch->weights.offset = device_place(owner, device, matrix->weights, weight_bytes);
        launch->scratch.offset = device_take(owner, device, scratch_bytes);
        launch->found.offset = device_take(owner, device, most_pairs * sizeof(RowPair));
    }
    threads_run(owner, MAX_THREADS, run_batches, &search);
}
