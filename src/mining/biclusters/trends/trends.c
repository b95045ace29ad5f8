/* The rounds of the search, the choice among what they find, and the choice of device. */
#include "mining/biclusters/trends/search.h"

#include "containers/sort.h"
#include "device/choice.h"
#include "runtime/threads.h"

/*
 * More rows hide a bicluster of a given size in more noise, so more cores must be tried to meet one
 * of its own. Their products together have at most so many pairs of words.
 */
#define CORES_PER_COLUMN 8
#define ROWS_PER_CORE 2
#define MOST_WORD_PAIRS 2e11
#define FEWEST_CORES 64

#define CORES_PER_SEED 8
#define FEWEST_SEEDS 200
#define TYPICAL_ROUNDS 3

typedef struct Mining {
    TrendSearch search;
    Sink sink;
} Mining;

size_t most_trend_columns(Worker *owner, size_t rows, const TrendQuery *query)
{
    double bitmap_bytes =
        (double)(bitmap_stride(words_for(rows << query->takes_falling)) * sizeof(uint64_t));

    return (size_t)MIN(sqrt((double)job_room(owner) / 2 / MAX(bitmap_bytes, 1)), MAX_TREND_COLUMNS);
}

/* Turns an order round if more of its rows fall than rise, and counts them from the first half. */
static void fold_rows(Worker *worker, const TrendSearch *search, Trend *trend)
{
    uint32_t *rows = (uint32_t *)trend->rows.ids;
    uint32_t length = trend->order.count;
    uint32_t *reversed = ARENA_NEW(worker, &search->scratch[worker->index].arena, uint32_t, length);
    uint32_t falling = 0;

    for (uint32_t i = 0; i < trend->rows.count; i++) {
        falling += rows[i] >= search->source_rows;
        rows[i] %= search->source_rows;
    }
    sort_ids(worker, rows, trend->rows.count);
    for (uint32_t i = 0; i < length; i++)
        reversed[i] = trend->order.ids[length - 1 - i];
    if (2 * falling + (reversed[0] < trend->order.ids[0]) > trend->rows.count)
        trend->order.ids = reversed;
}

typedef struct Judging {
    const TrendSearch *search;
    Trend *trends;
} Judging;

/* Gives a trend the rows that it has in the whole matrix. */
static void judge_one(Worker *worker, void *argument, size_t index, size_t end)
{
    const TrendSearch *search = ((const Judging *)argument)->search;
    Trend *trend = &((const Judging *)argument)->trends[index];

    (void)end;
    if (search->shown.by_row != search->whole.by_row)
        trend->rows = rising_rows(worker, search, &search->whole, trend->order);
    trend->score = trend_score(search, trend->rows.count, trend->order.count);
    if (search->query->takes_falling)
        fold_rows(worker, search, trend);
}

static size_t cell_of(const TrendSearch *search, const Trend *trend, uint32_t row, uint32_t column)
{
    return trend->rows.ids[row] * search->whole.columns + trend->order.ids[column];
}

static bool overlaps_too_much(const TrendSearch *search, const Trend *trend, const uint64_t *cover)
{
    double cells = (double)trend->rows.count * trend->order.count;
    size_t covered = 0;

    for (uint32_t row = 0; row < trend->rows.count; row++) {
        for (uint32_t column = 0; column < trend->order.count; column++)
            covered += test_bit(cover, cell_of(search, trend, row, column));
        if ((double)covered / cells > search->query->max_overlap)
            return true;
    }
    return false;
}

/* Going down the order, keeps those that the better ones do not cover too much of. */
static void keep_different(Worker *owner, const TrendSearch *search, Trends *trends)
{
    uint64_t *cover =
        NEW_ZEROED(owner, uint64_t, words_for(search->source_rows * search->whole.columns));
    size_t count = sort_trends(trends->data, trends->count);

    trends->count = 0;
    for (size_t i = 0; i < count && trends->count < search->query->top_k; i++) {
        Trend trend = trends->data[i];

        job_tick(owner, (size_t)trend.rows.count * trend.order.count);
        if (overlaps_too_much(search, &trend, cover))
            continue;
        for (uint32_t row = 0; row < trend.rows.count; row++)
            for (uint32_t column = 0; column < trend.order.count; column++)
                set_bit(cover, cell_of(search, &trend, row, column));
        trends->data[trends->count++] = trend;
    }
}

static void climb_one(Worker *worker, void *argument, size_t index, size_t end)
{
    const TrendSearch *search = ((const Judging *)argument)->search;
    Trend *trend = &((const Judging *)argument)->trends[index];

    *trend = climb_from(worker, search, trend->order);
    trend->was_climbed = true;
    judge_one(worker, argument, index, end);
}

/*
 * A result may be just a part of a bicluster, which hiding it would put out of reach. So each new
 * one is climbed from in the whole matrix, and the end of that climb competes with it.
 */
static void complete_trends(Worker *owner, const TrendSearch *search, Trends *trends)
{
    TrendSearch on_whole = *search;
    size_t count = trends->count;

    on_whole.shown = search->whole;
    for (size_t i = 0; i < count; i++) {
        Trend start = trends->data[i];

        trends->data[i].was_climbed = true;
        if (!start.was_climbed)
            VECTOR_PUSH(owner, trends, start);
    }
    parallel_for(owner, trends->count - count, 1, climb_one,
                 &(Judging){&on_whole, trends->data + count});
    keep_different(owner, search, trends);
}

static void hide_trend(TrendSearch *search, const Trend *trend)
{
    for (uint32_t i = 0; i < trend->rows.count; i++)
        for (size_t row = trend->rows.ids[i]; row < search->whole.rows; row += search->source_rows)
            for (uint32_t column = 0; column < trend->order.count; column++)
                hide_cell(&search->shown, row, trend->order.ids[column]);
}

/* Whether hardly any order of its length would have so many rows by chance. */
static bool stands_out(const TrendSearch *search, const Trend *trend)
{
    return trend->score > trend->order.count * log10((double)search->whole.columns);
}

/* Copies trends into one block, which outlasts their round. */
static Trends copy_trends(Worker *owner, Trends trends)
{
    size_t ids = 0;

    for (size_t i = 0; i < trends.count; i++)
        ids += trends.data[i].order.count + (size_t)trends.data[i].rows.count;

    Trend *copies = job_alloc(owner, trends.count * sizeof *copies + ids * sizeof(uint32_t), 1);
    uint32_t *next = (uint32_t *)(copies + trends.count);
    for (size_t i = 0; i < trends.count; i++) {
        Trend trend = trends.data[i];

        copies[i] = (Trend){{next, trend.order.count},
                            {next + trend.order.count, trend.rows.count},
                            trend.score,
                            trend.was_climbed};
        next = copy_ids(copy_ids(next, trend.order.ids, trend.order.count), trend.rows.ids,
                        trend.rows.count);
    }
    return (Trends){copies, trends.count};
}

/*
 * Adds what a round finds to the kept ones, and hides those. Returns whether another round may find
 * more: the list is not full yet, or this one's best stands out and was good enough for the list.
 */
static bool search_round(Worker *owner, TrendSearch *search, Trends *kept)
{
    Trends found = grow_seeds(owner, search, find_seeds(owner, search));

    if (found.count == 0)
        return false;

    bool is_promising = stands_out(search, &found.data[0]);
    parallel_for(owner, found.count, 1, judge_one, &(Judging){search, found.data});

    Trend best = found.data[0];
    for (size_t i = 0; i < kept->count; i++)
        VECTOR_PUSH(owner, &found, kept->data[i]);
    keep_different(owner, search, &found);
    complete_trends(owner, search, &found);
    *kept = found;
    if (found.count == search->query->top_k &&
        (!is_promising || best.score <= found.data[found.count - 1].score))
        return false;

    /* Even if the best is not kept, it must not be found again. */
    search->shown = search->hidden;
    hide_trend(search, &best);
    for (size_t i = 0; i < found.count; i++)
        hide_trend(search, &found.data[i]);
    return true;
}

static void free_round(Worker *owner, TrendSearch *search, MemoryMark first, MemoryMark end)
{
    job_release_between(owner, first, end);
    memset(search->scratch, 0, owner->job->threads * sizeof *search->scratch);
    if (search->counter)
        memset(search->counter->batches, 0, owner->job->threads * sizeof *search->counter->batches);
}

static void mine(Worker *owner, void *argument)
{
    const Mining *mining = argument;
    TrendSearch search = mining->search;
    Trends kept = {0};
    bool goes_on = true;

    search.shown = search.whole;
    search.hidden = copy_ranks(owner, &search.whole);
    search.scratch = NEW_PER_WORKER(owner, TrendScratch);
    prepare_seeds(owner, &search);
    job_name_algorithm(owner, "beam search from bit products%s%s", search.counter ? ", " : "",
                       search.counter ? product_kernel_name(search.counter) : "");

    MemoryMark first = job_mark(owner);
    for (uint64_t round = 0; goes_on && round / 2 < search.query->top_k; round++) {
        goes_on = search_round(owner, &search, &kept);

        MemoryMark end = job_mark(owner);
        kept = copy_trends(owner, kept);
        free_round(owner, &search, first, end);
    }
    for (const Trend *trend = kept.data; trend < kept.data + kept.count; trend++)
        sink_put(
            owner, mining->sink,
            &(Finding){trend->order, .other_ids = trend->rows, .payload = PAYLOAD(trend->score)});
}

void trends_mine(Worker *owner, const ItemView *matrix, const TrendQuery *query, Sink sink)
{
    if (matrix->item_count < query->min_columns || matrix->dataset->count < query->min_rows)
        return;

    Mining mining = {
        {query, matrix->dataset->count, rank_cells(owner, matrix, query->takes_falling)}, sink};
    const CostProfile *costs = gpu_costs(&owner->job->options);
    double columns = (double)matrix->item_count;
    double words = (double)mining.search.whole.words;
    double cores = MAX(CORES_PER_COLUMN * columns, (double)matrix->dataset->count / ROWS_PER_CORE);

    cores = query->effort *
            MAX(MIN(cores, MOST_WORD_PAIRS / (columns * columns * words)), FEWEST_CORES);
    mining.search.core_count = (size_t)ceil(cores);
    mining.search.seed_count =
        (size_t)ceil(MAX(cores / CORES_PER_SEED, FEWEST_SEEDS * query->effort));

    /* A matrix that has any trends takes a few rounds. */
    double cells = TYPICAL_ROUNDS * (columns + MIN(cores, pow(columns, 3))) * columns * columns;
    Forecast forecast = forecast_device(
        &owner->job->options, cells * (words + 8) * WORD_PAIR_SECONDS / owner->job->threads,
        costs->search + cells * (costs->products.cell / 4 + words * costs->products.cell_word));
    run_on_best_device(owner, (DevicePlan){mine, mine, &mining, forecast.prospect});
}
