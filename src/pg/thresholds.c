/* From arguments to a PatternQuery. */
#include "pg/thresholds.h"

#include <math.h>

#include "base/id_counts.h"
#include "pg/arguments.h"
#include "pg/errors.h"

static double minsup_argument(FunctionCallInfo fcinfo)
{
    Argument argument = argument_named(fcinfo, "minsup");
    double minsup = argument.is_given ? DatumGetFloat8(argument.value) : 0;

    if (!argument.is_given || (minsup > 0 && minsup <= 1))
        return minsup;
    BAD_ARGUMENT(minsup > 1 && minsup <= 100
                     ? psprintf("For a count pass min_count => %g, and for %g%% pass minsup => %g.",
                                ceil(minsup), minsup, minsup / 100)
                     : "For a count pass min_count, and for 5% pass minsup => 0.05.",
                 "minsup must be a fraction above 0 and at most 1, not %g", minsup);
}

static RuleFilter rule_filter_from_arguments(FunctionCallInfo fcinfo)
{
    static const char *const ranks[] = {"count", "confidence", "lift", "leverage", NULL};
    RuleFilter filter = {.min_confidence = float_argument(fcinfo, "minconf", 0, 1, 0.5)};

    filter.min_lift = float_argument(fcinfo, "min_lift", 0, INFINITY, 0);
    filter.rank_by = choice_argument(fcinfo, "rank_by", ranks, RANK_BY_COUNT);
    return filter;
}

Thresholds thresholds_from_arguments(FunctionCallInfo fcinfo, bool for_rules)
{
    static const char *const targets[] = {"all", "closed", "maximal", NULL};
    Thresholds thresholds = {.minsup = minsup_argument(fcinfo)};
    PatternQuery *query = &thresholds.query;
    int64 min_count = integer_argument(fcinfo, "min_count", 1, 0);
    bool has_threshold = thresholds.minsup > 0 || min_count > 0;

    query->min_count = (uint32_t)CLAMP(min_count, 1, INT32_MAX);
    query->top_k = integer_argument(fcinfo, "top_k", 1, 0);
    query->target = choice_argument(fcinfo, "target", targets, TARGET_ALL);
    query->min_length = (uint32_t)integer_argument(fcinfo, "min_len", 1, 1);
    query->max_length = (uint32_t)integer_argument(fcinfo, "max_len", 1, UINT32_MAX);
    if (for_rules)
        thresholds.rules = rule_filter_from_arguments(fcinfo);

    if (!has_threshold && query->top_k == 0)
        BAD_ARGUMENT("Pass minsup or min_count, or top_k where the function takes it.",
                     "a threshold is required");
    if (!has_threshold && query->target == TARGET_MAXIMAL)
        BAD_ARGUMENT("Pass minsup or min_count, or use target => 'closed'.",
                     "target 'maximal' needs a threshold besides top_k");
    if (!has_threshold && thresholds.rules.rank_by != RANK_BY_COUNT)
        BAD_ARGUMENT("Pass minsup or min_count, or use rank_by => 'count'.",
                     "this rank_by needs a threshold besides top_k");
    thresholds.singles_are_results = !for_rules && query->target == TARGET_ALL &&
                                     query->min_length == 1 &&
                                     !array_argument(fcinfo, "containing");
    return thresholds;
}

/* The least count for which count::float8 / total >= minsup, rounding and all. */
static uint32_t count_for_support(double minsup, size_t total)
{
    uint32_t count = (uint32_t)ceil(minsup * (double)total);

    while (count > 1 && (double)(count - 1) / (double)total >= minsup)
        count--;
    while (count < total && (double)count / (double)total < minsup)
        count++;
    return count;
}

bool thresholds_apply(Thresholds *thresholds, Values *values, const Groups *groups, bool as_sets,
                      Items *items)
{
    Call *call = values->call;
    PatternQuery *query = &thresholds->query;
    ArrayType *excluding = array_argument(call->fcinfo, "excluding");
    uint32_t *counts =
        count_ids(call->owner, groups->values, groups->count, values->dictionary.count, as_sets);
    IdSet excluded;

    query->min_count = Max(query->min_count, count_for_support(thresholds->minsup, groups->count));
    if (query->top_k > 0 && thresholds->singles_are_results) {
        uint64_t k = query->top_k + (excluding ? elements_of(excluding).count : 0);
        uint32_t floor = kth_largest_count(call->owner, counts, values->dictionary.count, k);

        query->min_count = Max(query->min_count, floor);
    }
    *items = items_select(values, counts, query->min_count);
    job_free(call->owner, counts);
    items_find_all(items, excluding, &excluded);
    for (uint32_t i = 0; i < excluded.count; i++) {
        items->item_of_id[items->ids.ids[excluded.ids[i]]] = NO_ID;
        items->counts[excluded.ids[i]] = 0;
    }
    return items_find_all(items, array_argument(call->fcinfo, "containing"), &query->containing) &&
           items->ids.count > 0;
}
