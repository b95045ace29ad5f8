/* spam_mine and sequential_rules, for a whole source and by group. */
#include "pg/input/search.h"

#include "pg/common/errors.h"
#include "pg/input/thresholds.h"
#include "pg/output/renderers.h"

static uint32_t last_step_begin(RowIds ids)
{
    uint32_t begin = ids.count - 1;

    while (!(row_id(ids, begin) & NEW_STEP))
        begin--;
    return begin;
}

static RENDERER(render_earlier_steps)
{
    RowIds ids = result->row.ids;

    return field(pattern_text(buffer, result->other_texts, ids, 0, last_step_begin(ids)));
}

static RENDERER(render_last_step)
{
    RowIds ids = result->row.ids;

    return field(pattern_text(buffer, result->other_texts, ids, last_step_begin(ids), ids.count));
}

static const ResultColumn rule_columns[] = {
    {"antecedent", TEXTOID, render_earlier_steps}, {"consequent", TEXTOID, render_last_step},
    {"items", TEXTARRAYOID, render_ids_as_items},  {"steps", INT4ARRAYOID, render_steps},
    {"support", FLOAT8OID, render_support},        RULE_MEASURE_COLUMNS,
    {"group_id", TEXTOID, render_group},           {0},
};

static void search_sequences(Call *call, Thresholds thresholds, const RuleFilter *filter)
{
    SequenceQuery query = step_filters_from_arguments(call->arguments);
    SequenceSource source;
    Items items;

    if (text_argument(call->arguments, &starts_with_parameter) ||
        text_argument(call->arguments, &ends_with_parameter) || query.min_steps > 1)
        thresholds.singles_are_results = false;
    read_sequences(call, &source, false, (ShardUse){!filter, &thresholds});

    bool may_have_results = thresholds_apply(call, &thresholds, &items);
    may_have_results &= items_find(&items, &starts_with_parameter, &query.starts_with);
    may_have_results &= items_find(&items, &ends_with_parameter, &query.ends_with);
    call_quote_texts(call, items.view.item_count);
    call_begin_mining(call);
    if (may_have_results)
        search_for_sequences(&items, &thresholds, &source.scale.limits, query, filter);
}

static void spam_mine(Call *call)
{
    search_sequences(call, thresholds_from_arguments(call->arguments), NULL);
}

DEFINE_MINER(spam_mine, pattern_columns, spam_mine)
DEFINE_MINER(spam_mine_by, pattern_columns, spam_mine)

static void sequential_rules(Call *call)
{
    RuleFilter filter;
    Thresholds thresholds = rule_thresholds_from_arguments(call->arguments, &filter);

    if (filter.rank_by == RANK_BY_LEVERAGE)
        BAD_ARGUMENT("Pass 'count', 'confidence' or 'lift'.",
                     "sequential rules have no leverage to rank by");
    search_sequences(call, thresholds, &filter);
}

DEFINE_MINER(sequential_rules, rule_columns, sequential_rules)
DEFINE_MINER(sequential_rules_by, rule_columns, sequential_rules)
