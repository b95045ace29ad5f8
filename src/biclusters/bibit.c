/*
 * Chooses a route and reports biclusters. Two rows meet in a closed set of columns, so the column
 * route mines those with the itemset engine, and keeps the ones in which two rows meet exactly.
 */
#include "biclusters/bibit.h"

#include "base/sort.h"
#include "device/runtime.h"

/* An H200 does the pair route about this many times as fast as one thread, after a fixed cost. */
#define GPU_SPEEDUP 300
#define GPU_SETUP_SECONDS 0.002

#define ESTIMATE_SHARE 0.03
#define SHORTEST_TRIAL_SECONDS 0.0005
#define CHECKING_SECONDS 2e-6 /* roughly, for a set of columns */

void bibit_begin_attempt(Worker *owner, Bibit *bibit)
{
    bibit->top = bibit->query->top_k > 0 ? top_k_create(owner, bibit->query->top_k) : NULL;
    bibit->desks = NEW_PER_WORKER(owner, BibitDesk);
}

PairScratch *bibit_scratch(Worker *worker, const Bibit *bibit)
{
    PairScratch *scratch = &bibit->desks[worker->index].scratch;

    if (!scratch->columns)
        *scratch = pair_scratch_create(worker, &bibit->matrix);
    return scratch;
}

static void report(Worker *worker, const Bibit *bibit, TopK *top)
{
    const PairMatrix *matrix = &bibit->matrix;
    BibitDesk *desk = &bibit->desks[worker->index];
    uint32_t *columns = VECTOR_RESERVE(worker, &desk->columns, bibit->baskets->item_count);
    uint32_t *rows = VECTOR_RESERVE(worker, &desk->rows, matrix->rows + matrix->repeats);
    uint32_t width = (uint32_t)list_bits(desk->scratch.columns, matrix->row_words, columns);
    size_t distinct = list_bits(desk->scratch.rows, matrix->column_words, desk->scratch.row_list);
    uint32_t height = 0;

    for (const uint32_t *row = desk->scratch.row_list; row < desk->scratch.row_list + distinct;
         row++) {
        copy_ids(rows + height, bibit->members + bibit->first_members[*row], matrix->weights[*row]);
        height += matrix->weights[*row];
    }
    job_tick(worker, 10 * ((size_t)height + width) + matrix->column_words);
    if (top) {
        top_k_offer(worker, top, (uint64_t)height * width, columns, width);
        return;
    }
    if (matrix->repeats > 0)
        sort_ids(worker, rows, height);
    bibit->emit(worker, bibit->context, (IdSet){rows, height}, (IdSet){columns, width});
}

void bibit_report(Worker *worker, const Bibit *bibit)
{
    report(worker, bibit, bibit->top);
}

static PairScratch *complete_columns(Worker *worker, const Bibit *bibit, const uint32_t *columns,
                                     size_t count)
{
    PairScratch *scratch = bibit_scratch(worker, bibit);

    memset(scratch->columns, 0, bibit->matrix.row_words * sizeof(uint64_t));
    for (size_t i = 0; i < count; i++)
        set_bit(scratch->columns, columns[i]);
    complete_pattern(worker, &bibit->matrix, scratch);
    return scratch;
}

static void check_column_set(Worker *worker, void *context, const uint32_t *columns,
                             uint32_t length, uint32_t count)
{
    const Bibit *bibit = context;

    if ((uint64_t)count * length < top_k_floor(bibit->top))
        return;

    PairScratch *scratch = complete_columns(worker, bibit, columns, length);
    if (bibit->query->complete || first_exact_pair(worker, &bibit->matrix, scratch).first != NO_ID)
        bibit_report(worker, bibit);
}

static PatternQuery column_query(const Bibit *bibit)
{
    return (PatternQuery){bibit->matrix.min_rows, TARGET_CLOSED, bibit->matrix.min_columns,
                          UINT32_MAX};
}

static void mine_column_sets(Worker *owner, void *argument)
{
    Bibit *bibit = argument;
    ItemsetQuery query = {.pattern = column_query(bibit)};

    bibit_begin_attempt(owner, bibit);
    itemsets_search(owner, bibit->baskets, &query, (ItemsetSink){check_column_set, bibit, 0});
    job_name_algorithm(owner, "column sets by %s", owner->job->algorithm);
}

static void column_route(Worker *owner, void *argument)
{
    const Bibit *bibit = argument;
    PatternQuery query = column_query(bibit);

    run_on_best_device(owner, itemsets_device_plan(bibit->baskets, &query, CHECKING_SECONDS,
                                                   mine_column_sets, argument));
}

static bool is_overdue(void *deadline)
{
    return clock_seconds() > *(const double *)deadline;
}

/* The estimate for column sets can be far too low, so they get only as long as pairs need. */
static bool column_route_succeeds(Worker *owner, Bibit *bibit, double pair_seconds)
{
    double deadline = clock_seconds() + MAX(pair_seconds, SHORTEST_TRIAL_SECONDS);
    Trial trial = {is_overdue, &deadline, NULL};
    MineStatus status = job_attempt(owner, column_route, bibit, &trial);
    if (status != MINE_OK && status != MINE_ABANDONED && status != MINE_MEMORY_LIMIT)
        job_fail(owner, status, owner->job->detail);
    return status == MINE_OK;
}

static void take_best_route(Worker *owner, Bibit *bibit)
{
    const JobOptions *options = &owner->job->options;
    double one_thread = estimate_pair_route(owner, bibit);
    double on_cpu = one_thread / owner->job->threads;
    double on_gpu = one_thread / GPU_SPEEDUP + GPU_SETUP_SECONDS;

    if (options->device == DEVICE_AUTO && !gpu_runtime_is_ready(options))
        on_gpu += GPU_START_SECONDS;

    bool gpu_may_win = options->device != DEVICE_CPU && on_gpu < on_cpu;
    double by_columns =
        options->bibit_route == ROUTE_PAIRS
            ? INFINITY
            : estimate_column_route(owner, bibit, ESTIMATE_SHARE * MIN(on_cpu, on_gpu)) /
                  owner->job->threads;
    if (gpu_may_win && on_gpu < by_columns)
        gpu_runtime_await(owner);

    bool counts_on_gpu = options->device == DEVICE_GPU ||
                         (gpu_may_win && gpu_runtime_is_ready(options) && gpu_is_usable(options));
    double by_pairs = counts_on_gpu ? on_gpu : on_cpu;
    if (by_columns < by_pairs && column_route_succeeds(owner, bibit, by_pairs))
        return;
    run_on_best_device(owner, (DevicePlan){pair_route_on_cpu, pair_route_on_devices, bibit,
                                           counts_on_gpu ? GPU_PREFERRED : GPU_LOSES, 0});
}

void biclusters_mine(Worker *owner, const Baskets *matrix, const BiclusterQuery *query,
                     BiclusterFunction emit, void *context)
{
    Bibit bibit = {.baskets = matrix, .query = query, .emit = emit, .context = context};

    bibit_build_matrix(owner, &bibit);
    if (bibit.matrix.rows == 0)
        return;
    if (query->complete || owner->job->options.bibit_route == ROUTE_COLUMNS)
        column_route(owner, &bibit);
    else
        take_best_route(owner, &bibit);
    if (!bibit.top)
        return;
    top_k_finish(owner, bibit.top);
    for (size_t i = 0; i < bibit.top->count; i++) {
        complete_columns(owner, &bibit, bibit.top->heap[i]->words, bibit.top->heap[i]->length);
        report(owner, &bibit, NULL);
    }
}
