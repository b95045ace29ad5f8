/* association_rules and association_rules_by. */
#include "pg/input/search.h"

#include "mining/rules/rules.h"
#include "pg/output/renderers.h"

static const ResultColumn columns[] = {
    {"antecedent", TEXTARRAYOID, render_ids_as_items},
    {"consequent", TEXTARRAYOID, render_other_ids_as_items},
    {"support", FLOAT8OID, render_support},
    RULE_MEASURE_COLUMNS,
    {"group_id", TEXTOID, render_group},
    {0},
};

static void association_rules(Call *call)
{
    RuleFilter filter;
    Thresholds thresholds = rule_thresholds_from_arguments(call->arguments, &filter);
    RuleQuery query = {
        .filter = filter,
        .max_consequent_length =
            (uint32_t)integer_argument(call->arguments, &max_consequent_len_parameter),
        .non_redundant = bool_argument(call->arguments, &non_redundant_parameter),
    };
    Items items;
    IdSpan antecedents;
    IdSpan consequents;

    if (!read_frequent_baskets(call, &thresholds, &items))
        return;
    query.antecedent_in = items_allowed(&items, &antecedent_in_parameter, &antecedents);
    query.consequent_in = items_allowed(&items, &consequent_in_parameter, &consequents);
    search_for_rules(&items, &thresholds, query);
}

DEFINE_MINER(association_rules, columns, association_rules)
DEFINE_MINER(association_rules_by, columns, association_rules)
