/* rule_support and rule_matches. The other labels of the second are the baskets' ids. */
#include "pg/input/baskets.h"

#include "mining/rules/given_rules.h"
#include "pg/input/amounts.h"
#include "pg/input/given.h"
#include "pg/input/stored_rules.h"
#include "pg/output/renderers.h"

static const Parameter *const parameters[] = {BASKET_PARAMETERS, &rules_parameter,
                                              &value_col_parameter, NULL};

/* Unlike a mined side, a given one may be empty or hold NULL. */
static NullableDatum side_as_given(const ResultRow *result, StringInfo buffer, RowIds ids)
{
    bool is_plain = ids.count > 0;

    for (uint32_t i = 0; i < ids.count; i++)
        is_plain &= row_id(ids, i) != NULL_ID;
    if (is_plain)
        return field(items_array(buffer, result->labels, ids));

    ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    for (uint32_t i = 0; i < ids.count; i++)
        accumArrayResult(array, label_datum(result->labels[row_id(ids, i)]),
                         row_id(ids, i) == NULL_ID, TEXTOID, CurrentMemoryContext);
    return field(makeArrayResult(array, CurrentMemoryContext));
}

static RENDERER(render_antecedent)
{
    return side_as_given(result, buffer, result->row.ids);
}

static RENDERER(render_consequent)
{
    return side_as_given(result, buffer, result->row.other_ids);
}

static RENDERER(render_share)
{
    return measure_field((double)result->row.count / (double)result->total);
}

static RENDERER(render_basket)
{
    return field(label_datum(result->other_labels[result->row.count]));
}

static RENDERER(render_holds)
{
    return field(BoolGetDatum(result->row.consequent_count));
}

static const ResultColumn columns[] = {
    {"antecedent", TEXTARRAYOID, render_antecedent},
    {"consequent", TEXTARRAYOID, render_consequent},
    {"support", FLOAT8OID, render_share},
    RULE_MEASURE_COLUMNS,
    {"value", NUMERICOID, render_value},
    {"basket_id", TEXTOID, render_basket},
    {"holds", BOOLOID, render_holds},
    {0},
};

static void read_rules(Input *baskets, Given *rules)
{
    given_init(rules, baskets);
    given_read_rules(rules);
    given_finish(rules);
    baskets->call->narrowing_hint = "Pass fewer rules";
    call_begin_mining(baskets->call, input_total(baskets));
}

static void rule_support(Call *call)
{
    Input baskets;
    Given rules;
    LineValues values;

    read_baskets(call, (ShardUse){.may_count = true}, &baskets);
    if (baskets.aside.parameter)
        values = read_amounts(&baskets);
    read_rules(&baskets, &rules);
    if (baskets.gathering)
        counted_rule_support(call->owner, &count_on_shards(&baskets, &rules.view)->shards,
                             &rules.lists, call_sink(call));
    else
        rules_count(call->owner, &rules.view, &rules.lists,
                    baskets.aside.parameter ? &values : NULL, call_sink(call));
}

DEFINE_MINER(rule_support, parameters, columns, rule_support)

static void rule_matches(Call *call)
{
    Input baskets;
    Given rules;

    read_named_baskets(call, &source_parameter, &baskets);
    read_rules(&baskets, &rules);
    call->results->current.other_labels =
        label_lists(&baskets, rules_match(call->owner, &rules.view, &rules.lists, call_sink(call)));
}

DEFINE_MINER(rule_matches, parameters, columns, rule_matches)
