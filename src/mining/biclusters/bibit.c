/*
 * BiBit's biclusters (Rodríguez-Baena and others). Each pair of rows meets in some columns, and
 * those columns with all rows that have them are a bicluster. The rows 1101 and 0111 meet in 0101,
 * and a third row 0101 joins them.
 *
 * There are two routes. One intersects every pair of rows. The other uses that two rows always meet
 * in a closed set of columns: it mines those with the itemset engine, and keeps the ones in which
 * two rows meet exactly. That wins where the rows are many and the closed sets few.
 */
#include "mining/biclusters/bibit.h"

#include "containers/sort.h"
#include "device/startup.h"

/* The estimate of the column route may take this share of what the pair route would. */
#define ESTIMATE_SHARE 0.03
#define TRIAL_SHARE 0.6
#define SHORTEST_TRIAL_SECONDS 0.0005

PairScratch *bibit_scratch(Worker *worker, const Bibit *bibit)
{
    PairScratch *scratch = &bibit->scratch[worker->index].pairs;

    if (!scratch->columns) {
        *scratch = pair_scratch_create(worker, &bibit->matrix, bibit->membership);
        scratch->may_repeat = bibit->cover != NULL;
    }
    return scratch;
}

uint64_t bibit_floor(const Bibit *bibit)
{
    return bibit->cover ? shortlist_floor(bibit->shortlist) : top_k_floor(bibit->top);
}

static IdSpan columns_in_hand(Worker *worker, const Bibit *bibit)
{
    BibitScratch *own = &bibit->scratch[worker->index];
    uint32_t *columns = VECTOR_RESERVE(worker, &own->columns, bibit->baskets->item_count);

    job_tick(worker, 20 + bibit->matrix.row_words);
    return (IdSpan){columns,
                    (uint32_t)list_bits(own->pairs.columns, bibit->matrix.row_words, columns)};
}

/* Gives the completed pattern to the sink. Only repeated rows can leave its rows out of order. */
static void pass_on(Worker *worker, const Bibit *bibit, IdSpan columns)
{
    const PairMatrix *matrix = &bibit->matrix;
    BibitScratch *own = &bibit->scratch[worker->index];
    uint32_t *rows = VECTOR_RESERVE(worker, &own->rows, own->pairs.height);
    size_t distinct = list_bits(own->pairs.members, matrix->column_words, own->pairs.row_list);
    uint32_t height = 0;

    for (const uint32_t *row = own->pairs.row_list; row < own->pairs.row_list + distinct; row++) {
        copy_ids(rows + height, bibit->members + bibit->first_members[*row], matrix->weights[*row]);
        height += matrix->weights[*row];
    }
    job_tick(worker, 10 * ((size_t)height + columns.count) + matrix->column_words);
    if (matrix->repeats > 0)
        sort_ids(worker, rows, height);
    sink_put(worker, bibit->sink, &(Finding){columns, height, .other_ids = {rows, height}});
}

/* The top k keeps only the columns, since rows can be many, and follow from them. */
void bibit_report(Worker *worker, const Bibit *bibit)
{
    PairScratch *scratch = bibit_scratch(worker, bibit);
    IdSpan columns = columns_in_hand(worker, bibit);

    if (bibit->cover)
        shortlist_offer(worker, bibit->shortlist, scratch, columns);
    else if (top_k_bound(bibit->top))
        top_k_offer(worker, bibit->top,
                    &(Finding){columns, .score = (uint64_t)scratch->height * columns.count});
    else
        pass_on(worker, bibit, columns);
}

static void pass_on_ranked(Worker *worker, void *context, const Finding *ranked)
{
    const Bibit *bibit = context;
    PairScratch *scratch = bibit_scratch(worker, bibit);

    set_pattern(&bibit->matrix, scratch, ranked->ids);
    complete_pattern(worker, &bibit->matrix, scratch, 0);
    pass_on(worker, bibit, ranked->ids);
}

void bibit_begin_attempt(Worker *owner, Bibit *bibit)
{
    bibit->top = top_k_create(owner, bibit->query->top_k, id_order, (Sink){pass_on_ranked, bibit});
    bibit->shortlist = bibit->cover ? shortlist_create(owner, bibit->cover) : NULL;
    bibit->scratch = NEW_PER_WORKER(owner, BibitScratch);
}

/* A closed set of columns is a bicluster if two of its rows share nothing else. */
static void check_column_set(Worker *worker, void *context, const Finding *columns)
{
    const Bibit *bibit = context;
    PairScratch *scratch = bibit_scratch(worker, bibit);

    if (!bibit->membership.allowed_misses &&
        (uint64_t)columns->count * columns->ids.count < bibit_floor(bibit))
        return;
    set_pattern(&bibit->matrix, scratch, columns->ids);
    if (complete_pattern(worker, &bibit->matrix, scratch, bibit_floor(bibit)) &&
        (bibit->query->complete ||
         first_exact_pair(worker, &bibit->matrix, scratch).first != NO_ID))
        bibit_report(worker, bibit);
}

static PatternQuery column_query(const Bibit *bibit)
{
    return (PatternQuery){bibit->matrix.min_rows, TARGET_CLOSED, bibit->matrix.min_columns,
                          UINT32_MAX};
}

static uint64_t least_area(const void *bibit)
{
    return bibit_floor(bibit);
}

static void mine_column_sets(Worker *owner, void *argument)
{
    Bibit *bibit = argument;
    ItemsetQuery query = {.pattern = column_query(bibit)};

    /* With noise a bicluster has more rows than its columns' count. */
    if (bibit->query->top_k > 0 && !bibit->membership.allowed_misses) {
        query.least_area = least_area;
        query.area_context = bibit;
    }
    bibit_begin_attempt(owner, bibit);
    itemsets_search(owner, bibit->baskets, &query, (Sink){check_column_set, bibit, 0});
    job_name_algorithm(owner, "column sets by %s", owner->job->algorithm);
}

static void column_route(Worker *owner, void *argument)
{
    const Bibit *bibit = argument;
    PatternQuery query = column_query(bibit);

    run_on_best_device(owner, itemsets_device_plan(owner->job, bibit->baskets, &query,
                                                   COLUMN_SET_SECONDS, mine_column_sets, argument));
}

static bool is_overdue(void *deadline)
{
    return clock_seconds() > *(const double *)deadline;
}

/* The estimate for column sets can be far too low, so they get less time than pairs need. */
static bool column_route_succeeds(Worker *owner, Bibit *bibit, double pair_seconds)
{
    double deadline = clock_seconds() + MAX(TRIAL_SHARE * pair_seconds, SHORTEST_TRIAL_SECONDS);
    Trial trial = {is_overdue, &deadline, NULL};
    MineStatus status = job_attempt(owner, column_route, bibit, &trial);
    if (status != MINE_OK && status != MINE_ABANDONED && status != MINE_MEMORY_LIMIT)
        job_fail(owner, status, owner->job->detail);
    return status == MINE_OK;
}

typedef struct BibitPlan {
    BibitRoute route;
    Forecast by_pairs; /* column sets give way to pairs if they take too much of this time */
} BibitPlan;

static BibitPlan choose_plan(Worker *owner, Bibit *bibit)
{
    const Job *job = owner->job;

    /* Pairs of rows cannot find every complete bicluster. */
    if (bibit->query->complete || plan_forced(job, CHOICE_BIBIT_ROUTE) == ROUTE_COLUMNS)
        return (BibitPlan){ROUTE_COLUMNS, {.seconds = INFINITY}};

    const CostProfile *costs = gpu_costs(&job->options);
    double one_thread = estimate_pair_route(owner, bibit);
    double on_cpu = one_thread / job->threads;
    double speedup =
        bibit->query->noise > 0 ? costs->row_pairs.speedup_with_noise : costs->row_pairs.speedup;
    double on_gpu = one_thread / speedup + costs->row_pairs.call;
    Forecast by_pairs = forecast_device(&job->options, on_cpu, on_gpu);
    double by_columns =
        plan_forced(job, CHOICE_BIBIT_ROUTE) == ROUTE_PAIRS
            ? INFINITY
            : estimate_column_route(owner, bibit, ESTIMATE_SHARE * by_pairs.seconds) / job->threads;

    /* Whether there is a GPU at all is known only once its driver has started. */
    if (by_pairs.prospect == GPU_PREFERRED && by_pairs.seconds < by_columns)
        gpu_runtime_await(owner);
    if (by_pairs.prospect == GPU_PREFERRED)
        by_pairs = gpu_runtime_is_ready(&job->options)
                       ? forecast_device(&job->options, on_cpu, on_gpu)
                       : (Forecast){GPU_LOSES, on_cpu};
    return (BibitPlan){by_columns < TRIAL_SHARE * by_pairs.seconds ? ROUTE_COLUMNS : ROUTE_PAIRS,
                       by_pairs};
}

static void search(Worker *owner, Bibit *bibit)
{
    BibitPlan plan = choose_plan(owner, bibit);

    plan_record(owner->job, CHOICE_BIBIT_ROUTE, plan.route);
    if (isinf(plan.by_pairs.seconds)) {
        column_route(owner, bibit);
    } else if (plan.route == ROUTE_PAIRS ||
               !column_route_succeeds(owner, bibit, plan.by_pairs.seconds)) {
        plan_record(owner->job, CHOICE_BIBIT_ROUTE, ROUTE_PAIRS);
        run_on_best_device(owner, (DevicePlan){pair_route_on_cpu, pair_route_on_devices, bibit,
                                               plan.by_pairs.prospect});
    }
}

void biclusters_mine(Worker *owner, const ItemView *matrix, const BiclusterQuery *query, Sink sink)
{
    Bibit bibit = {matrix, query, sink};

    bibit_build_matrix(owner, &bibit);
    if (bibit.matrix.rows == 0)
        return;
    if (!query->limits_overlap) {
        search(owner, &bibit);
        top_k_finish(owner, bibit.top);
        return;
    }
    bibit.cover = cover_create(owner, &bibit.matrix, bibit.membership, matrix->item_count, query);
    for (bool is_done = false; !is_done;) {
        MemoryMark mark = job_mark(owner);

        search(owner, &bibit);
        is_done = cover_extend(owner, bibit.shortlist, (Sink){pass_on_ranked, &bibit});
        job_release(owner, mark);
    }
}
