/* Valuable itemsets and contrasts, by trying every set of a few items. */
#include "mining/rules/rules.h"
#include "mining/utility/utility.h"
#include "table.h"

#define MOST_ITEMS 10
#define MOST_BASKETS 700

typedef struct SetCase {
    Table table;
    PatternQuery query;
    QueryRoom room;

    int64_t values[MOST_BASKETS][MOST_ITEMS];
    int64_t min_value;

    uint64_t labelled[MOST_BASKETS / WORD_BITS + 1];
    Contrast contrast;
} SetCase;

static SetCase *pick_case(Random *random)
{
    SetCase *input = calloc(1, sizeof *input);
    uint32_t columns = pick(random, 1, MOST_ITEMS);
    uint32_t rows = pick(random, 2, chance(random, 15) ? MOST_BASKETS : 40);

    table_fill(random, &input->table, rows, columns, pick(random, 1, 70));
    input->query = pick_query(random, &input->room, columns, rows / 4);
    input->query.target = TARGET_ALL;
    return input;
}

static IdSpan set_of(uint32_t mask, uint32_t *storage)
{
    return (IdSpan){storage, (uint32_t)list_bits(&(uint64_t){mask}, 1, storage)};
}

static bool passes_filters(const SetCase *input, IdSpan set, uint32_t count)
{
    return count >= input->query.min_count && has_wanted_items(&input->query, &input->room, set);
}

static void add_valued(const void *unused, const Finding *found, Results *results)
{
    uint64_t rank = ~(uint64_t)ROW_PAYLOAD(ValuePayload, *found);
    Record record = {3, {(uint32_t)(rank >> 32), (uint32_t)rank, found->ids.count}};

    (void)unused;
    put_ids(&record, found->ids);
    put(&record, found->count);
    results_add(results, &record);
}

static void *prepare_valued(Random *random, Results *expected)
{
    SetCase *input = pick_case(random);
    uint32_t highest = pick(random, 1, chance(random, 50) ? 2 : 1000);
    uint32_t shift = chance(random, 50) ? 0 : pick(random, 1, highest) / 2 + 1;
    int64_t unit = chance(random, 20) ? 100000000000 : 1;

    for (uint32_t row = 0; row < input->table.rows; row++)
        for (uint32_t item = 0; item < input->table.columns; item++)
            input->values[row][item] = unit * ((int64_t)pick(random, 0, highest) - shift);
    input->min_value = chance(random, 40) ? 1 : unit * pick(random, 1, highest * input->table.rows);
    for (uint32_t mask = 1; mask < 1U << input->table.columns; mask++) {
        uint32_t items[MOST_ITEMS];
        uint32_t rows[MOST_BASKETS + 1];

        IdSpan set = set_of(mask, items);
        uint32_t count = table_count(&input->table, set, rows);
        int64_t value = 0;

        for (uint32_t i = 0; i < count * set.count; i++)
            value += input->values[rows[i / set.count]][items[i % set.count]];

        if (value < input->min_value || !passes_filters(input, set, count))
            continue;
        add_valued(NULL, &(Finding){set, count, .payload = PAYLOAD(value)}, expected);
        results_add_baskets(expected, (IdSpan){rows, count});
    }
    results_keep_wanted(expected, &input->query);
    return input;
}

/* Every third cell comes as two lines, and each line has a value of its own. */
static void mine_valued(Worker *owner, const void *argument, Results *results)
{
    const SetCase *input = argument;
    const Table *table = &input->table;
    size_t most = 2 * (size_t)table->rows * table->columns;
    uint32_t *starts = NEW_ZEROED(owner, uint32_t, table->rows + 1);
    uint32_t *ids = NEW(owner, uint32_t, most);
    uint32_t *lines = NEW(owner, uint32_t, most);
    int64_t *values = NEW(owner, int64_t, most);
    uint32_t counts[MOST_ITEMS + 1] = {0};
    uint32_t item_of_id[MOST_ITEMS + 1] = {NO_ID};
    uint32_t used = 0;

    (void)results;
    fill_with_indexes(lines, (uint32_t)most);
    fill_with_indexes(item_of_id + 1, table->columns);
    for (uint32_t row = 0; row < table->rows; starts[++row] = used) {
        for (uint32_t i = 0; i < 2 * table->columns; i++) {
            uint32_t item = i % table->columns;
            int64_t moved = (row + item) % 3 == 0 ? 7 : 0;

            ids[used] = item + 1;
            values[used] = i == item ? input->values[row][item] - moved : moved;
            used += table->cells[row][item] && (i == item || moved > 0);
            counts[item + 1] += table->cells[row][item] && i == item;
        }
    }

    Column column = {ids, sizeof *ids};
    Dataset dataset =
        dataset_assemble((DatasetFormat){.column_count = 1}, table->rows,
                         (Column){starts, sizeof *starts}, &column, counts, table->columns + 1);
    ItemView baskets = view_create(owner, &dataset, item_of_id, table->columns);
    utility_mine(owner, &baskets, (LineValues){{lines, sizeof *lines}, values}, &input->query,
                 input->min_value, row_sink(owner->job));
}

const Family utility_family = {"valuable itemsets", prepare_valued, mine_valued, add_valued,
                               .is_cpu_only = true};

static void add_contrast(const void *argument, const Finding *found, Results *results)
{
    const SetCase *input = argument;
    Record record = {0};

    put_rule_rank(&record, input->contrast.filter.rank_by, rule_counts(found, input->table.rows),
                  found->ids.count);
    put_ids(&record, found->ids);
    put(&record, found->antecedent_count);
    put(&record, found->consequent_count);
    results_add(results, &record);
}

static void *prepare_contrast(Random *random, Results *expected)
{
    SetCase *input = pick_case(random);
    uint32_t total = input->table.rows;
    RuleCounts all[1 << MOST_ITEMS];

    input->contrast = pick_contrast(random, input->labelled, total, &input->query);
    pick_conflicts(random, &input->room, input->table.columns, &input->query);
    for (uint32_t mask = 1; mask < 1U << input->table.columns; mask++) {
        uint32_t items[MOST_ITEMS];
        uint32_t rows[MOST_BASKETS + 1];
        IdSpan set = set_of(mask, items);
        RuleCounts counts = {0, table_count(&input->table, set, rows), input->contrast.label_total,
                             total};

        for (uint32_t i = 0; i < counts.antecedent; i++)
            counts.both += test_bit(input->labelled, rows[i]);
        all[mask] = counts;

        bool is_result = counts.both * total > counts.antecedent * counts.consequent;
        for (uint32_t i = 0; set.count > 1 && i < set.count; i++) {
            RuleCounts smaller = all[mask ^ 1U << items[i]];

            is_result &= smaller.both * counts.antecedent < counts.both * smaller.antecedent;
        }
        if (!is_result || !passes_filters(input, set, counts.both))
            continue;
        add_contrast(input, &(Finding){set, counts.both, counts.antecedent, counts.consequent},
                     expected);
        results_add_baskets(expected, (IdSpan){rows, counts.antecedent});
    }
    results_keep_wanted(expected, &input->query);
    return input;
}

static void mine_contrast(Worker *owner, const void *argument, Results *results)
{
    const SetCase *input = argument;
    ItemView baskets = table_baskets(owner, &input->table);

    (void)results;
    contrast_itemsets_mine(owner, &baskets, &input->query, &input->contrast, row_sink(owner->job));
}

const Family set_contrast_family = {"contrast itemsets", prepare_contrast, mine_contrast,
                                    add_contrast, .is_cpu_only = true};
