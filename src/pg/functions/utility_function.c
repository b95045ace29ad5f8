/* high_utility_itemsets. */
#include "pg/common/numerics.h"
#include "pg/input/search.h"

#include "mining/utility/utility.h"
#include "pg/common/errors.h"
#include "pg/input/amounts.h"
#include "pg/output/renderers.h"

static void check_arguments(Arguments arguments, Argument least, const PatternQuery *query)
{
    if (!text_argument(arguments, &value_col_parameter))
        BAD_ARGUMENT("Pass the name of the column with each line's value.",
                     "value_col must not be NULL");
    if (!least.is_given && query->top_k == 0)
        BAD_ARGUMENT("Pass min_value or top_k.", "a threshold is required");
    if (least.is_given &&
        (numeric_is_nan(DatumGetNumeric(least.value)) || numeric_sign_of(least.value) <= 0))
        BAD_ARGUMENT("Pass a number above 0, or top_k instead.", "min_value must be positive");
}

static void high_utility_itemsets(Call *call)
{
    Thresholds thresholds = filters_from_arguments(call->arguments, 0);
    Argument least = any_argument(call->arguments, &min_value_parameter);
    Items items;

    check_arguments(call->arguments, least, &thresholds.query);
    read_baskets(call, (ShardUse){0});

    LineValues values = read_amounts(call);
    bool may_have_results = thresholds_apply(call, &thresholds, &items);
    call->narrowing_hint = thresholds.query.top_k > 0
                               ? "Raise min_count, or lower top_k or max_len"
                               : "Raise min_value or min_count, or pass max_len or top_k";
    call_begin_mining(call);
    if (may_have_results)
        utility_mine(call->owner, &items.view, values, &thresholds.query,
                     least.is_given ? least_amount(call, least.value) : 1, call_sink(call));
}

DEFINE_MINER(high_utility_itemsets, itemset_columns, high_utility_itemsets)
