/* Related items, by comparing every partner with every other. */
#include "mining/related/related.h"
#include "table.h"

typedef struct RelatedCase {
    Table table;
    RelatedQuery query;
    IdSpan for_items;
    uint32_t storage[MAX_TABLE_COLUMNS];
} RelatedCase;

static void add_partner(const void *unused, const Finding *found, Results *results)
{
    Record record = {3, {found->count, found->antecedent_count, found->consequent_count}};

    (void)unused;
    put_ids(&record, found->ids);
    put_ids(&record, found->other_ids);
    put(&record, ROW_PAYLOAD(PartnerRank, *found));
    results_add(results, &record);
}

static bool ranks_before(RelatedRank rank_by, const uint32_t *shared, const uint32_t *counts,
                         uint32_t a, uint32_t b)
{
    uint64_t left = (uint64_t)shared[a] * (rank_by == RELATED_BY_COUNT ? 1 : counts[b]);
    uint64_t right = (uint64_t)shared[b] * (rank_by == RELATED_BY_COUNT ? 1 : counts[a]);

    if (rank_by == RELATED_BY_COSINE) {
        left *= shared[a];
        right *= shared[b];
    }
    return left != right ? left > right : shared[a] != shared[b] ? shared[a] > shared[b] : a < b;
}

static void expect_partners(const RelatedCase *input, const uint32_t *counts, uint32_t item,
                            Results *expected)
{
    uint32_t columns = input->table.columns;
    uint32_t shared[MAX_TABLE_COLUMNS];

    for (uint32_t other = 0; other < columns; other++)
        shared[other] = other == item ? 0
                                      : table_count(&input->table,
                                                    (IdSpan){(uint32_t[]){item, other}, 2}, NULL);
    for (uint32_t partner = 0; partner < columns; partner++) {
        PartnerRank rank = 1;

        for (uint32_t other = 0; other < columns; other++)
            rank += shared[other] >= input->query.min_count &&
                    ranks_before(input->query.rank_by, shared, counts, other, partner);
        if (shared[partner] >= input->query.min_count && rank <= input->query.k)
            add_partner(NULL,
                        &(Finding){{&item, 1},
                                   shared[partner],
                                   counts[item],
                                   counts[partner],
                                   {&partner, 1},
                                   .payload = PAYLOAD(rank)},
                        expected);
    }
}

static void *prepare(Random *random, Results *expected)
{
    RelatedCase *input = calloc(1, sizeof *input);
    uint32_t columns = pick(random, 1, 60);
    uint32_t counts[MAX_TABLE_COLUMNS];

    table_fill(random, &input->table, pick(random, 1, 80), columns, pick(random, 2, 50));
    input->for_items = pick_set(random, input->storage, 5, columns);
    input->query.k = pick(random, 1, 12);
    input->query.min_count = pick(random, 1, 3);
    input->query.rank_by = pick(random, RELATED_BY_COSINE, RELATED_BY_LIFT);
    input->query.for_items = chance(random, 30) ? &input->for_items : NULL;
    for (uint32_t item = 0; item < columns; item++)
        counts[item] = table_count(&input->table, (IdSpan){&item, 1}, NULL);
    for (uint32_t item = 0; item < columns; item++)
        if (!input->query.for_items || id_set_has(input->for_items, item))
            expect_partners(input, counts, item, expected);
    return input;
}

static void mine(Worker *owner, const void *argument, Results *results)
{
    const RelatedCase *input = argument;
    ItemView baskets = table_baskets(owner, &input->table);

    (void)results;
    related_mine(owner, &baskets, &input->query, row_sink(owner->job));
}

const Family related_family = {"related items", prepare, mine, add_partner};
