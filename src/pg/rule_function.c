/* association_rules. */
#include "pg/baskets.h"

#include <math.h>

#include "itemsets/rules.h"

PG_FUNCTION_INFO_V1(pg_mine_association_rules);

#define CONVICTION_COLUMN 7

static void write_rule(Worker *worker, void *context, const Rule *rule)
{
    const BasketInput *input = context;
    const Label *labels = input->items.labels;
    RuleCounts counts = rule->counts;
    bool has_conviction = counts.consequent < counts.total;
    Row row =
        row_begin(worker, input->call,
                  labels_size(labels, rule->antecedent) + labels_size(labels, rule->consequent),
                  has_conviction ? NO_NULL_COLUMN : CONVICTION_COLUMN);
    double expected_misses = (double)(counts.total - counts.consequent) * counts.antecedent;
    double misses = (double)(counts.antecedent - counts.both) * counts.total;

    row_put_labels(&row, labels, rule->antecedent);
    row_put_labels(&row, labels, rule->consequent);
    row_put_int8(&row, counts.both);
    row_put_float8(&row, (double)counts.both / counts.total);
    row_put_float8(&row, rule_confidence(counts));
    row_put_float8(&row, rule_lift(counts));
    row_put_float8(&row, rule_leverage(counts));
    if (has_conviction)
        row_put_float8(&row, misses > 0 ? expected_misses / misses : INFINITY);
    row_put_int8(&row, counts.antecedent);
    row_put_int8(&row, counts.consequent);
    row_put_int8(&row, counts.total);
    row_end(worker, input->call, &row);
}

static const IdSet *side_filter(const BasketInput *input, const char *argument, IdSet *storage)
{
    ArrayType *texts = array_argument(input->call->fcinfo, argument);

    items_find_all(&input->items, texts, storage);
    return texts ? storage : NULL;
}

static void mine_rules(Call *call, void *unused)
{
    Thresholds thresholds = thresholds_from_arguments(call->fcinfo, true);
    RuleQuery query = {
        .filter = thresholds.rules,
        .max_consequent_length =
            (uint32_t)integer_argument(call->fcinfo, "max_consequent_len", 1, 1),
        .non_redundant = bool_argument(call->fcinfo, "non_redundant"),
    };
    BasketInput input;
    IdSet antecedents;
    IdSet consequents;

    if (!read_baskets(call, &thresholds, &input))
        return;
    query.pattern = thresholds.query;
    query.antecedent_in = side_filter(&input, "antecedent_in", &antecedents);
    query.consequent_in = side_filter(&input, "consequent_in", &consequents);
    rules_mine(call->owner, &input.baskets, &query, write_rule, &input);
}

Datum pg_mine_association_rules(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, "association_rules", "aalffffflll", mine_rules, NULL);
}
