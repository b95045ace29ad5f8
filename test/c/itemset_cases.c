/* Itemsets, their histogram and their rules, by the definitions. */
#include "mining/rules/rules.h"
#include "table.h"

#define MOST_FREQUENT 1500
#define MOST_LENGTH 11 /* follows from MOST_FREQUENT */

typedef struct ItemsetCase {
    Table table;
    RuleQuery query;
    ItemsetMethod method;
    IdSpan sides[2];
    uint32_t storage[2][MAX_TABLE_COLUMNS];
    QueryRoom room;
} ItemsetCase;

/* Each record is a count and then the items. Returns false if there are too many. */
static bool list_frequent(const ItemsetCase *input, Record *itemset, Results *frequent)
{
    uint32_t length = itemset->length;

    for (uint32_t item = length > 1 ? itemset->words[length - 1] + 1 : 0;
         item < input->table.columns; item++) {
        itemset->length = length;
        put(itemset, item);
        itemset->words[0] = table_count(&input->table, (IdSpan){itemset->words + 1, length}, NULL);
        if (itemset->words[0] < input->query.pattern.min_count)
            continue;
        results_add(frequent, itemset);
        if (frequent->count > MOST_FREQUENT || !list_frequent(input, itemset, frequent))
            return false;
    }
    return true;
}

/* In a small group, a top k reaches down to a count of 1. */
static ItemsetCase *pick_case(Random *random, bool is_small_group, Results *frequent)
{
    static const uint32_t sizes[] = {1,   2,   3,   7,   20,  63,  64,  65,
                                     255, 256, 257, 511, 512, 513, 700, 4097};
    ItemsetCase *input = calloc(1, sizeof *input);
    PatternQuery *query = &input->query.pattern;
    uint32_t rows = is_small_group ? pick(random, 1, 8) : PICK_FROM(random, sizes);
    bool is_wide = chance(random, 25) && rows < 1000;
    uint32_t columns = is_wide ? pick(random, 17, 100) : pick(random, 1, 12);

    table_fill(random, &input->table, rows, columns,
               is_wide ? pick(random, 3, 25) : pick(random, 15, 80));
    *query = pick_query(random, &input->room, columns, rows);
    pick_conflicts(random, &input->room, columns, query);
    if (is_small_group) {
        query->min_count = 1;
        query->top_k = pick(random, 1, 4 * columns);
    }
    input->method = chance(random, 40) ? BY_APRIORI : BY_FRONTIER_EXPANSION;
    while (!list_frequent(input, &(Record){.length = 1}, frequent)) {
        results_clear(frequent);
        query->min_count += query->min_count / 3 + 1;
    }
    return input;
}

static bool has_all(IdSpan set, IdSpan wanted)
{
    uint32_t found = 0;

    for (uint32_t i = 0; i < set.count && found < wanted.count; i++)
        found += set.ids[i] == wanted.ids[found];
    return found == wanted.count;
}

static IdSpan items_in(const StoredRecord *record)
{
    return (IdSpan){record->ids + 1, record->length - 1};
}

static bool is_wanted(const ItemsetCase *input, const Results *frequent,
                      const StoredRecord *itemset)
{
    Target target = input->query.pattern.target;

    for (size_t i = 0; target != TARGET_ALL && i < frequent->count; i++) {
        const StoredRecord *other = frequent->records[i];

        if (other->length > itemset->length &&
            (target == TARGET_MAXIMAL || other->ids[0] == itemset->ids[0]) &&
            has_all(items_in(other), items_in(itemset)))
            return false;
    }
    return has_wanted_items(&input->query.pattern, &input->room, items_in(itemset));
}

static void add_itemset(const void *unused, const Finding *itemset, Results *results)
{
    Record record;

    (void)unused;
    record.length = 0;
    put(&record, ~itemset->count);
    put(&record, itemset->ids.count);
    put_ids(&record, itemset->ids);
    results_add(results, &record);
}

static void *prepare_itemsets(Random *random, Results *expected)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    ItemsetCase *input = pick_case(random, false, &frequent);

    for (size_t i = 0; i < frequent.count; i++) {
        IdSpan items = items_in(frequent.records[i]);

        if (!is_wanted(input, &frequent, frequent.records[i]))
            continue;
        add_itemset(input, &(Finding){items, frequent.records[i]->ids[0]}, expected);
        table_add_baskets(&input->table, items, &input->query.pattern, expected);
    }
    results_keep_wanted(expected, &input->query.pattern);
    results_clear(&frequent);
    return input;
}

static void mine_itemsets(Worker *owner, const void *argument, Results *results)
{
    const ItemsetCase *input = argument;
    ItemView baskets = table_baskets(owner, &input->table);

    (void)results;
    itemsets_mine(owner, &baskets, &input->query.pattern, input->method, row_sink(owner->job));
}

const Family itemset_family = {"itemsets", prepare_itemsets, mine_itemsets, add_itemset,
                               .hands_over = true};

/* Closed itemsets of a few baskets with many items, which are mined from the baskets' side. */
static void *prepare_few_baskets(Random *random, Results *expected)
{
    ItemsetCase *input = calloc(1, sizeof *input);
    PatternQuery *query = &input->query.pattern;
    uint32_t rows = pick(random, 1, 9);
    uint32_t items[MAX_TABLE_COLUMNS];

    table_fill(random, &input->table, rows, pick(random, 40, 100), pick(random, 10, 70));
    *query = (PatternQuery){pick(random, 1, 3), TARGET_CLOSED, pick(random, 1, 6), UINT32_MAX};
    for (uint32_t baskets = 1; baskets < 1U << rows; baskets++) {
        IdSpan shared = {items, 0};

        for (uint32_t item = 0; item < input->table.columns; item++) {
            uint32_t row = 0;

            while (row < rows && (!(baskets >> row & 1) || input->table.cells[row][item]))
                row++;
            items[shared.count] = item;
            shared.count += row == rows;
        }

        uint32_t count = (uint32_t)__builtin_popcount(baskets);
        if (count >= query->min_count && shared.count >= query->min_length &&
            table_count(&input->table, shared, NULL) == count)
            add_itemset(input, &(Finding){shared, count}, expected);
    }
    return input;
}

const Family few_basket_family = {"few baskets", prepare_few_baskets, mine_itemsets, add_itemset};

static void *prepare_histogram(Random *random, Results *expected)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    ItemsetCase *input = pick_case(random, false, &frequent);
    Record histogram = {.length = MOST_LENGTH + 1};

    input->query.pattern.top_k = 0;
    input->query.pattern.conflicts = NULL;
    for (size_t i = 0; i < frequent.count; i++)
        histogram.words[frequent.records[i]->length - 1] +=
            is_wanted(input, &frequent, frequent.records[i]);
    results_add(expected, &histogram);
    results_clear(&frequent);
    return input;
}

static void take_histogram(Worker *owner, const void *argument, Results *results)
{
    const ItemsetCase *input = argument;
    const PatternQuery *query = &input->query.pattern;
    ItemView baskets = table_baskets(owner, &input->table);
    Histogram histogram = itemsets_count(owner, &baskets, query);
    Record totals = {.length = MOST_LENGTH + 1};

    for (size_t i = 0; i < histogram.count; i++) {
        for (uint32_t subset = 0; subset < 1U << histogram.data[i].optional; subset++) {
            uint32_t length = histogram.data[i].fixed + (uint32_t)__builtin_popcount(subset);

            if (length >= query->min_length && length <= query->max_length)
                totals.words[length] += (uint32_t)histogram.data[i].times;
        }
    }
    results_add(results, &totals);
}

const Family histogram_family = {"census", prepare_histogram, take_histogram, .hands_over = true};

static void add_rule(const void *argument, const Finding *rule, Results *results)
{
    const ItemsetCase *input = argument;
    Record record;

    record.length = 0;
    put_rule_rank(&record, input->query.filter.rank_by, rule_counts(rule, input->table.rows),
                  rule->ids.count + rule->other_ids.count);
    for (uint32_t i = 0; i < rule->ids.count; i++)
        put(&record, rule->ids.ids[i] + 1);
    put(&record, 0);
    put_ids(&record, rule->other_ids);
    put(&record, rule->antecedent_count);
    put(&record, rule->consequent_count);
    results_add(results, &record);
}

static IdSpan subset_of(IdSpan items, uint32_t mask, uint32_t *storage)
{
    IdSpan subset = {storage, 0};

    for (uint32_t i = 0; i < items.count; i++)
        if (mask >> i & 1)
            storage[subset.count++] = items.ids[i];
    return subset;
}

/* Counts a subset of the itemset once. */
static uint32_t count_subset(const ItemsetCase *input, IdSpan items, uint32_t mask,
                             uint32_t *counts)
{
    uint32_t storage[MOST_LENGTH];

    if (counts[mask] == 0)
        counts[mask] = table_count(&input->table, subset_of(items, mask, storage), NULL);
    return counts[mask];
}

static void split_by_definition(const ItemsetCase *input, IdSpan items, Results *expected)
{
    const RuleQuery *query = &input->query;
    uint32_t all = (1U << items.count) - 1;
    uint32_t counts[1 << MOST_LENGTH] = {0};
    uint32_t storage[2][MOST_LENGTH];

    for (uint32_t right = 1; right < all; right++) {
        uint32_t left = all ^ right;
        IdSpan antecedent = subset_of(items, left, storage[0]);
        IdSpan consequent = subset_of(items, right, storage[1]);

        if (consequent.count > query->max_consequent_length ||
            (query->antecedent_in && !has_all(*query->antecedent_in, antecedent)) ||
            (query->consequent_in && !has_all(*query->consequent_in, consequent)))
            continue;

        Finding rule = {antecedent, count_subset(input, items, all, counts),
                        count_subset(input, items, left, counts),
                        count_subset(input, items, right, counts), consequent};
        bool passes = passes_rule_filter(&query->filter, rule_counts(&rule, input->table.rows));
        for (uint32_t part = (left - 1) & left; passes && query->non_redundant && part > 0;
             part = (part - 1) & left)
            passes = count_subset(input, items, part | right, counts) * rule.antecedent_count <
                     rule.count * count_subset(input, items, part, counts);
        if (!passes)
            continue;
        add_rule(input, &rule, expected);
        table_add_baskets(&input->table, items, &query->pattern, expected);
    }
}

static void *prepare_rules(Random *random, Results *expected)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    bool is_small_group = chance(random, 25);
    ItemsetCase *input = pick_case(random, is_small_group, &frequent);
    RuleQuery *query = &input->query;

    query->pattern.target = TARGET_ALL;
    query->filter = pick_rule_filter(random);
    if (is_small_group)
        query->filter.rank_by = RANK_BY_COUNT;
    query->max_consequent_length = chance(random, 60) ? 1 : pick(random, 2, 4);
    query->non_redundant = chance(random, 30);
    for (int side = 0; side < 2; side++)
        input->sides[side] =
            pick_set(random, input->storage[side], input->table.columns, input->table.columns);
    query->antecedent_in = chance(random, 25) ? &input->sides[0] : NULL;
    query->consequent_in = chance(random, 35) ? &input->sides[1] : NULL;
    for (size_t i = 0; i < frequent.count; i++)
        if (has_wanted_items(&query->pattern, &input->room, items_in(frequent.records[i])))
            split_by_definition(input, items_in(frequent.records[i]), expected);
    results_keep_wanted(expected, &query->pattern);
    results_clear(&frequent);
    return input;
}

static void mine_rules(Worker *owner, const void *argument, Results *results)
{
    const ItemsetCase *input = argument;
    ItemView baskets = table_baskets(owner, &input->table);

    (void)results;
    rules_mine(owner, &baskets, &input->query, row_sink(owner->job));
}

const Family rule_family = {"rules", prepare_rules, mine_rules, add_rule, .hands_over = true};
