/*
 * Totals beyond 32 bits. Shards that hold 2^28 copies of a table must give the table's own results,
 * with all counts that many times as high.
 */
#include "unit_tests.h"

#include "mining/counted/answers.h"
#include "mining/counted/counted.h"
#include "runtime/result_queue.h"
#include "table.h"

#define COPY_BITS 28
#define TOTAL_CASES 300
#define ITEMS 9

typedef enum Miner {
    ITEMSETS,
    RULES,
    RELATED,
} Miner;

typedef struct Digest {
    uint64_t rows;
    uint64_t hashes; /* a sum, as rows come in any order */
} Digest;

typedef struct TotalCase {
    Table table;
    Miner miner;
    RuleQuery rules;
    RelatedQuery related;
    QueryRoom room;

    bool is_copied;
    const Answerer *answerer;
    Digest digest;
} TotalCase;

static uint64_t hash_ids(uint64_t hash, RowIds ids)
{
    for (uint32_t i = 0; i < ids.count; i++)
        hash = hash_word(hash + row_id(ids, i) + 1);
    return hash_word(hash);
}

static void digest_rows(void *context, const RowBlock *block)
{
    TotalCase *input = context;
    int shift = input->is_copied ? 0 : COPY_BITS;
    Row row;

    for (const char *at = block->bytes; at < block->bytes + block->used; input->digest.rows++) {
        at = read_row(at, &row);

        uint64_t hash = hash_word(row.count << shift);
        hash = hash_word(hash + (row.antecedent_count << shift));
        hash = hash_word(hash + (row.consequent_count << shift));
        input->digest.hashes += hash_ids(hash_ids(hash, row.ids), row.other_ids);
    }
}

static void ask_copies(void *context, Batch *batch)
{
    const TotalCase *input = context;
    Worker *owner = batch->questions.worker;
    ChunkReader questions = message_reader(owner, message_bytes(&batch->questions));
    MessageWriter answer = {owner};

    answer_batch(input->answerer, &questions, &answer);

    ChunkReader cells = message_reader(owner, message_bytes(&answer));
    batch_add_answer(batch, &cells);
    for (size_t cell = 0; cell < batch->cells; cell++)
        batch->sums.data[cell] <<= COPY_BITS;
}

static void mine_copies(Worker *owner, TotalCase *input, const ItemView *baskets, Sink sink)
{
    uint64_t counts[ITEMS];
    CountedSource counted = {
        {(uint64_t)input->table.rows << COPY_BITS, ITEMS, counts, ask_copies, input},
        (uint64_t)input->rules.pattern.min_count << COPY_BITS,
        true};

    for (size_t item = 0; item < ITEMS; item++)
        counts[item] = (uint64_t)baskets->item_counts[item] << COPY_BITS;
    input->answerer = basket_answerer(owner, baskets);
    if (input->miner == ITEMSETS)
        counted_itemsets_mine(owner, &counted, &input->rules.pattern, sink);
    else if (input->miner == RULES)
        counted_rules_mine(owner, &counted, &input->rules, sink);
    else
        counted_related_mine(owner, &counted, &input->related, sink);
}

static void mine(Worker *owner, void *argument)
{
    TotalCase *input = argument;
    ItemView baskets = table_baskets(owner, &input->table);
    Sink sink = row_sink(owner->job);

    if (input->is_copied)
        mine_copies(owner, input, &baskets, sink);
    else if (input->miner == ITEMSETS)
        itemsets_mine(owner, &baskets, &input->rules.pattern, BY_FRONTIER_EXPANSION, sink);
    else if (input->miner == RULES)
        rules_mine(owner, &baskets, &input->rules, sink);
    else
        related_mine(owner, &baskets, &input->related, sink);
    result_queue_flush(owner);
}

static void retract_nothing(void *context, uint64_t kept)
{
    (void)context;
    (void)kept;
    fail();
}

static Digest digest_of(TotalCase *input, bool is_copied)
{
    JobOptions options = {.threads = 1, .memory_limit = 512 * MEGABYTE, .device = DEVICE_CPU};
    JobHooks hooks = {.deliver = digest_rows, .retract = retract_nothing, .context = input};
    Job job;

    input->is_copied = is_copied;
    input->digest = (Digest){0};
    assert_int_equal(job_init(&job, &options, &hooks, NULL), MINE_OK);
    assert_int_equal(job_attempt(job_owner(&job), mine, input, NULL), MINE_OK);
    job_destroy(&job);
    return input->digest;
}

static void copies_multiply_all_counts(void **unused)
{
    static TotalCase input;
    uint64_t rows = 0;

    (void)unused;
    for (uint64_t seed = 0; seed < TOTAL_CASES; seed++) {
        Random random = {seed};

        table_fill(&random, &input.table, pick(&random, 40, 4000), ITEMS, pick(&random, 20, 70));
        input.miner = seed % 3;
        input.rules = (RuleQuery){pick_query(&random, &input.room, ITEMS, input.table.rows)};

        /* Shards that only count serve neither of these. */
        input.rules.pattern.containing_any.count = 0;
        input.rules.pattern.limits_overlap = false;
        if (input.miner == RULES) {
            input.rules.pattern.target = TARGET_ALL;
            input.rules.filter = pick_rule_filter(&random);
            input.rules.max_consequent_length = pick(&random, 1, 2);
            input.rules.non_redundant = chance(&random, 30);
        }
        input.related = (RelatedQuery){pick(&random, 1, 4), input.rules.pattern.min_count,
                                       pick(&random, RELATED_BY_COSINE, RELATED_BY_LIFT)};

        Digest plain = digest_of(&input, false);
        Digest copied = digest_of(&input, true);
        if (plain.rows != copied.rows || plain.hashes != copied.hashes)
            fail_msg("seed %d: the results differ", (int)seed);
        rows += plain.rows;
    }
    assert_true(rows > TOTAL_CASES);
}

int run_total_tests(void)
{
    const struct CMUnitTest totals[] = {cmocka_unit_test(copies_multiply_all_counts)};

    return cmocka_run_group_tests(totals, NULL, NULL);
}
