/* association_rules. */
#include "pg/baskets.h"

#include <math.h>

#include "itemsets/rules.h"

PG_FUNCTION_INFO_V1(pg_mine_association_rules);

static void write_rule(Worker *worker, void *call, const Rule *rule)
{
    Outbox *outbox = &((Call *)call)->outbox;
    Row row =
        row_begin(worker, outbox, (size_t)rule->antecedent.count + rule->consequent.count + 5);

    row_put_counts(&row, rule->counts);
    row_put_ids(&row, rule->antecedent);
    row_put_ids(&row, rule->consequent);
    row_end(worker, outbox, row);
}

static void render_rule(Results *results, Row *row, Datum *values, bool *nulls)
{
    RuleCounts counts = row_take_counts(row, results->total);
    double expected_misses = (double)(counts.total - counts.consequent) * counts.antecedent;
    double misses = (double)(counts.antecedent - counts.both) * counts.total;

    values[0] = render_items(&results->buffers[0], results->labels, row_take_ids(row));
    values[1] = render_items(&results->buffers[1], results->labels, row_take_ids(row));
    values[2] = Int64GetDatum(counts.both);
    values[3] = render_support(results, counts.both);
    values[4] = Float8GetDatum(rule_confidence(counts));
    values[5] = Float8GetDatum(rule_lift(counts));
    values[6] = Float8GetDatum(rule_leverage(counts));
    values[7] = Float8GetDatum(misses > 0 ? expected_misses / misses : INFINITY);
    nulls[7] = counts.consequent == counts.total;
    values[8] = Int64GetDatum(counts.antecedent);
    values[9] = Int64GetDatum(counts.consequent);
    values[10] = Int64GetDatum(counts.total);
}

static const IdSet *side_filter(const BasketInput *input, const char *argument, IdSet *storage)
{
    ArrayType *texts = array_argument(input->call->fcinfo, argument);

    items_find_all(&input->items, texts, storage);
    return texts ? storage : NULL;
}

static void mine_rules(Call *call)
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
    rules_mine(call->owner, &input.baskets, &query, write_rule, call);
}

Datum pg_mine_association_rules(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo,
                     (MinerFunction){"association_rules", "aalffffflll", mine_rules, render_rule});
}
