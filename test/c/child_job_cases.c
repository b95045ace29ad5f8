/*
 * Many searches in one job: the frequent pairs of each slice of a table. Some first write rows in
 * an attempt that fails, which must take back just those.
 */
#include "runtime/child_jobs.h"
#include "table.h"

#define MOST_SLICES 40
#define ABANDONED_ROWS 9000

typedef struct SlicedCase {
    Table table;
    uint32_t slice_count;
    uint32_t large_count;
    uint32_t starts[MOST_SLICES + 1];
    bool fails_first[MOST_SLICES];
} SlicedCase;

/* A row's other ids are its slice. */
static void add_pair(const void *unused, const Finding *pair, Results *results)
{
    Record record = {1, {pair->count}};

    (void)unused;
    put_ids(&record, pair->other_ids);
    put_ids(&record, pair->ids);
    results_add(results, &record);
}

static void add_pairs_of_slice(const SlicedCase *input, uint32_t slice, Results *expected)
{
    const Table *table = &input->table;

    for (uint32_t pair[2] = {0, 0}; pair[1] < table->columns; pair[1]++) {
        for (pair[0] = 0; pair[0] < pair[1]; pair[0]++) {
            uint32_t count = 0;

            for (uint32_t row = input->starts[slice]; row < input->starts[slice + 1]; row++)
                count += table->cells[row][pair[0]] && table->cells[row][pair[1]];
            if (count > 0)
                add_pair(input, &(Finding){{pair, 2}, count, .other_ids = {&slice, 1}}, expected);
        }
    }
}

static void *prepare(Random *random, Results *expected)
{
    SlicedCase *input = calloc(1, sizeof *input);

    input->slice_count = pick(random, 1, MOST_SLICES);
    input->large_count = pick(random, 1, MIN(input->slice_count, 3));
    for (uint32_t slice = 0; slice < input->slice_count; slice++) {
        input->starts[slice + 1] = input->starts[slice] + pick(random, slice == 0 ? 9 : 0, 30);
        input->fails_first[slice] = chance(random, 10);
    }
    table_fill(random, &input->table, input->starts[input->slice_count], pick(random, 4, 12), 50);
    for (uint32_t slice = 0; slice < input->slice_count; slice++)
        add_pairs_of_slice(input, slice, expected);
    return input;
}

typedef struct Mining {
    const SlicedCase *input;
    ItemView baskets;
    uint32_t numbers[MAX_TABLE_ROWS];
} Mining;

static void write_and_fail(Worker *owner, void *unused)
{
    (void)unused;
    for (uint32_t row = 0; row < ABANDONED_ROWS; row++)
        sink_put(owner, row_sink(owner->job), &(Finding){{&row, 1}, row});
    job_fail(owner, MINE_DEVICE_FULL, NULL);
}

static void write_with_slice(Worker *worker, void *slice, const Finding *pair)
{
    sink_put(worker, row_sink(worker->job),
             &(Finding){pair->ids, pair->count, .other_ids = {slice, 1}});
}

static void mine_slice(Worker *owner, Worker *host, void *argument, uint32_t index)
{
    const Mining *mining = argument;
    const uint32_t *starts = mining->input->starts + index;
    Dataset slice = dataset_select(owner, mining->baskets.dataset,
                                   (IdSpan){mining->numbers + starts[0], starts[1] - starts[0]});
    ItemView view =
        view_create(owner, &slice, mining->baskets.item_of_id, mining->baskets.item_count);

    (void)host;

    /* Once before the rows that count, and once after them. */
    for (int is_after = 0; is_after <= 1; is_after++) {
        MineStatus status = mining->input->fails_first[index]
                                ? job_attempt(owner, write_and_fail, NULL, NULL)
                                : MINE_DEVICE_FULL;

        if (status != MINE_DEVICE_FULL)
            job_fail(owner, status, NULL);
        if (!is_after)
            itemsets_mine(owner, &view, &(PatternQuery){1, TARGET_ALL, 2, 2}, BY_FRONTIER_EXPANSION,
                          (Sink){write_with_slice, &index});
    }
}

static void mine(Worker *owner, const void *argument, Results *results)
{
    const SlicedCase *input = argument;
    Mining mining = {input, table_baskets(owner, &input->table)};

    (void)results;
    fill_with_indexes(mining.numbers, MAX_TABLE_ROWS);
    run_child_jobs(owner, (IdSpan){mining.numbers, input->slice_count}, input->large_count,
                   mine_slice, &mining);
}

const Family child_job_family = {"child jobs", prepare, mine, add_pair};
