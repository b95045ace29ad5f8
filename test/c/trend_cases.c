/*
 * The search for trends is not exhaustive, so no brute force lists its results. Each must have just
 * the rows of its order, and every device must find what one plain thread finds.
 */
#include "unit_tests.h"

#include "harness.h"
#include "mining/biclusters/trends/trends.h"

#define MOST_ROWS 700
#define MOST_COLUMNS 70

typedef struct TrendCase {
    uint32_t rows;
    uint32_t columns;
    double cells[MOST_ROWS][MOST_COLUMNS];
    TrendQuery query;
    Results *expected;
} TrendCase;

static bool rises(const double *row, IdSpan order, double sign)
{
    for (uint32_t i = 1; i < order.count; i++)
        if (!(sign * row[order.ids[i - 1]] < sign * row[order.ids[i]]))
            return false;
    return true;
}

static void add_trend(const void *argument, const Finding *trend, Results *results)
{
    const TrendCase *input = argument;
    uint32_t rows[MOST_ROWS];
    uint32_t count = 0;
    Record record = {1, {trend->ids.count}};

    for (uint32_t row = 0; row < input->rows; row++)
        if (rises(input->cells[row], trend->ids, 1) ||
            (input->query.takes_falling && rises(input->cells[row], trend->ids, -1)))
            rows[count++] = row;
    assert_int_equal(compare_ids(rows, count, trend->other_ids.ids, trend->other_ids.count), 0);
    assert_true(count >= input->query.min_rows && trend->ids.count >= input->query.min_columns);
    put_ids(&record, trend->ids);
    results_add(results, &record);
}

static void search_trends(Worker *owner, const TrendCase *input, Sink sink)
{
    Loader loader;

    loader_init(owner, &loader, ROLE_CELL);
    for (uint32_t row = 0; row < input->rows; row++)
        for (uint32_t column = 0; column < input->columns; column++)
            loader_add(&loader, row, column, load_word(&input->cells[row][column]));

    ItemView matrix = loader_finish(&loader, input->columns);
    trends_mine(owner, &matrix, &input->query, sink);
}

static void expect_trend(Worker *worker, void *input, const Finding *trend)
{
    (void)worker;
    add_trend(input, trend, ((TrendCase *)input)->expected);
}

static void search_plainly(Worker *owner, void *input)
{
    search_trends(owner, input, (Sink){expect_trend, input});
}

static void *prepare_trends(Random *random, Results *expected)
{
    TrendCase *input = calloc(1, sizeof *input);
    uint32_t levels = chance(random, 30) ? 4 : 1000;

    input->rows = pick(random, 1, chance(random, 10) ? MOST_ROWS : 70);
    input->columns = pick(random, 2, chance(random, 4) ? MOST_COLUMNS : 8);
    for (uint32_t row = 0; row < input->rows; row++)
        for (uint32_t column = 0, slope = chance(random, 15) ? levels : 0; column < input->columns;
             column++) {
            input->cells[row][column] = pick(random, 0, levels) + slope * column - 2.5;
            if (chance(random, 3))
                input->cells[row][column] = NAN;
        }
    input->query.min_rows = pick(random, 1, 6);
    input->query.min_columns = pick(random, 2, 5);
    input->query.top_k = pick(random, 1, 3);
    input->query.max_overlap = pick(random, 0, 4) / 4.0;
    input->query.takes_falling = chance(random, 40);
    input->query.effort = 0.1;
    input->expected = expected;
    assert_int_equal(run_in_job(&(JobOptions){.threads = 1,
                                              .memory_limit = 512 * MEGABYTE,
                                              .device = DEVICE_CPU,
                                              .simd = SIMD_PORTABLE},
                                search_plainly, input),
                     MINE_OK);
    return input;
}

static void mine_trends(Worker *owner, const void *input, Results *results)
{
    (void)results;
    search_trends(owner, input, row_sink(owner->job));
}

const Family trend_family = {"trends", prepare_trends, mine_trends, add_trend};
