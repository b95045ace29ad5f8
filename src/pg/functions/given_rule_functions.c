/* rule_support and rule_matches. The other texts of the second are the baskets' ids. */
#include "pg/input/search.h"

#include "mining/rules/given_rules.h"
#include "pg/input/amounts.h"
#include "pg/input/given.h"
#include "pg/output/renderers.h"

/* Unlike a mined side, a given one may be empty or hold NULL. */
static NullableDatum side_as_given(const ResultRow *result, StringInfo buffer, RowIds ids)
{
    bool is_plain = ids.count > 0;

    for (uint32_t i = 0; i < ids.count; i++)
        is_plain &= row_id(ids, i) != NULL_ID;
    if (is_plain)
        return field(items_array(buffer, result->texts, ids));

    ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    for (uint32_t i = 0; i < ids.count; i++)
        accumArrayResult(array, cached_field(result->texts[row_id(ids, i)]).value,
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
    return cached_field(result->other_texts[ROW_PAYLOAD(RuleMatch, result->row).basket]);
}

static RENDERER(render_holds)
{
    return field(BoolGetDatum(ROW_PAYLOAD(RuleMatch, result->row).holds));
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

static void read_rules(Call *call, Given *rules)
{
    given_init(rules, call);
    given_read_rules(rules);
    given_finish(rules);
    call->narrowing_hint = "Pass fewer rules";
    call_begin_mining(call);
}

static void rule_support(Call *call)
{
    Given rules;
    LineValues values;

    read_baskets(call, (ShardUse){.may_count = true});

    bool has_values = input_values(&call->input, ROLE_VALUE);
    if (has_values)
        values = read_amounts(call);
    read_rules(call, &rules);
    count_given_rules(call, &rules.view, &rules.lists, has_values ? &values : NULL);
}

DEFINE_MINER(rule_support, columns, rule_support)

static void rule_matches(Call *call)
{
    Given rules;

    read_named_baskets(call, &source_parameter);
    read_rules(call, &rules);
    call->results->current.other_texts =
        call_keep_keys(call, rules_match(call->owner, &rules.view, &rules.lists, call_sink(call)));
}

DEFINE_MINER(rule_matches, columns, rule_matches)
