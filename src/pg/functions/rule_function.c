/* association_rules and association_rules_by. */
#include "pg/input/baskets.h"
#include "pg/input/parts.h"

#include "mining/rules/rules.h"
#include "pg/output/renderers.h"

static const Parameter max_consequent_len = {"max_consequent_len", INT4OID, .least = 1,
                                             .fallback = 1};
static const Parameter antecedent_in = {"antecedent_in", TEXTARRAYOID};
static const Parameter consequent_in = {"consequent_in", TEXTARRAYOID};
static const Parameter non_redundant = {"non_redundant", BOOLOID};

static const Parameter *const parameters[] = {BASKET_PARAMETERS,      THRESHOLD_PARAMETERS,
                                              RULE_FILTER_PARAMETERS, &top_k_parameter,
                                              &max_consequent_len,    &antecedent_in,
                                              &consequent_in,         &non_redundant,
                                              GROUP_PARAMETERS,       NULL};

static const ResultColumn columns[] = {
    {"antecedent", TEXTARRAYOID, render_ids_as_items},
    {"consequent", TEXTARRAYOID, render_other_ids_as_items},
    {"support", FLOAT8OID, render_support},
    RULE_MEASURE_COLUMNS,
    {"group_id", TEXTOID, render_group},
    {0},
};

static const IdSpan *side_in_part(Worker *owner, const Part *part, const IdSpan *side,
                                  IdSpan *storage)
{
    if (side)
        *storage = part_items(owner, part, *side);
    return side ? storage : NULL;
}

static void mine_part(Worker *owner, const Part *part, const void *context)
{
    RuleQuery query = *(const RuleQuery *)context;
    IdSpan antecedents;
    IdSpan consequents;

    query.pattern = part->query;
    query.antecedent_in = side_in_part(owner, part, query.antecedent_in, &antecedents);
    query.consequent_in = side_in_part(owner, part, query.consequent_in, &consequents);
    rules_mine(owner, &part->view, &query, part->sink);
}

static void association_rules(Call *call)
{
    RuleFilter filter;
    Thresholds thresholds = rule_thresholds_from_arguments(call->arguments, &filter);
    RuleQuery query = {
        .filter = filter,
        .max_consequent_length = (uint32_t)integer_argument(call->arguments, &max_consequent_len),
        .non_redundant = bool_argument(call->arguments, &non_redundant),
    };
    Input input;
    Items items;
    IdSpan antecedents;
    IdSpan consequents;

    if (!read_frequent_baskets(call, &thresholds, &input, &items))
        return;
    query.antecedent_in = items_allowed(&items, &antecedent_in, &antecedents);
    query.consequent_in = items_allowed(&items, &consequent_in, &consequents);
    query.pattern = thresholds.query;
    if (input.gathering)
        counted_rules_mine(call->owner, count_on_shards(&input, &items.view), &query,
                           call_sink(call));
    else
        mine_parts(&input, &items, &thresholds, mine_part, &query);
}

DEFINE_MINER(association_rules, parameters, columns, association_rules)
DEFINE_MINER(association_rules_by, parameters, columns, association_rules)
