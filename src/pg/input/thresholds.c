/* From arguments to a PatternQuery. */
#include "pg/input/thresholds.h"

#include <math.h>

#include "pg/common/errors.h"

/* In the order of their enums. */
static const char *const targets[] = {"all", "closed", "maximal", NULL};
static const char *const ranks[] = {"count", "confidence", "lift", "leverage", NULL};

const Parameter minsup_parameter = {"minsup", FLOAT8OID};
const Parameter min_count_parameter = {"min_count", INT8OID, .least = 1};
const Parameter min_len_parameter = {"min_len", INT4OID, .least = 1, .fallback = 1};
const Parameter max_len_parameter = {"max_len", INT4OID, .least = 1, .fallback = UINT32_MAX};
const Parameter containing_parameter = {"containing", TEXTARRAYOID};
const Parameter excluding_parameter = {"excluding", TEXTARRAYOID};
const Parameter top_k_parameter = {"top_k", INT8OID, .least = 1};
const Parameter k_parameter = {"k", INT4OID, .least = 1, .fallback = 10};
const Parameter target_parameter = {"target", TEXTOID, .choices = targets};
const Parameter minconf_parameter = {"minconf", FLOAT8OID, .most = 1, .fallback = 0.5};
const Parameter min_lift_parameter = {"min_lift", FLOAT8OID, .most = INFINITY};
const Parameter rank_by_parameter = {"rank_by", TEXTOID, .choices = ranks};

static double minsup_argument(Arguments arguments)
{
    Argument argument = any_argument(arguments, &minsup_parameter);
    double minsup = argument.is_given ? DatumGetFloat8(argument.value) : 0;

    if (!argument.is_given || (minsup > 0 && minsup <= 1))
        return minsup;
    BAD_ARGUMENT(minsup > 1 && minsup <= 100
                     ? psprintf("For a count pass min_count => %g, and for %g%% pass minsup => %g.",
                                ceil(minsup), minsup, minsup / 100)
                     : "For a count pass min_count, and for 5% pass minsup => 0.05.",
                 "minsup must be a fraction above 0 and at most 1, not %g", minsup);
}

static RuleFilter rule_filter_from_arguments(Arguments arguments)
{
    RuleFilter filter = {.min_confidence = float_argument(arguments, &minconf_parameter)};

    filter.min_lift = float_argument(arguments, &min_lift_parameter);
    filter.rank_by = choice_argument(arguments, &rank_by_parameter);
    return filter;
}

Thresholds thresholds_from_arguments(Arguments arguments, bool for_rules)
{
    Thresholds thresholds = {.minsup = minsup_argument(arguments)};
    PatternQuery *query = &thresholds.query;
    int64 min_count = integer_argument(arguments, &min_count_parameter);
    bool has_threshold = thresholds.minsup > 0 || min_count > 0;

    query->min_count = (uint32_t)CLAMP(min_count, 1, INT32_MAX);
    query->top_k = integer_argument(arguments, &top_k_parameter);
    query->target = choice_argument(arguments, &target_parameter);
    query->min_length = (uint32_t)integer_argument(arguments, &min_len_parameter);
    query->max_length = (uint32_t)integer_argument(arguments, &max_len_parameter);
    if (for_rules)
        thresholds.rules = rule_filter_from_arguments(arguments);

    if (!has_threshold && query->top_k == 0)
        BAD_ARGUMENT(has_parameter(arguments, &top_k_parameter) ? "Pass minsup, min_count or top_k."
                                                                : "Pass minsup or min_count.",
                     "a threshold is required");
    if (!has_threshold && query->target == TARGET_MAXIMAL)
        BAD_ARGUMENT("Pass minsup or min_count, or use target => 'closed'.",
                     "target 'maximal' needs a threshold besides top_k");
    if (!has_threshold && thresholds.rules.rank_by != RANK_BY_COUNT)
        BAD_ARGUMENT("Pass minsup or min_count, or use rank_by => 'count'.",
                     "this rank_by needs a threshold besides top_k");
    thresholds.singles_are_results = !for_rules && query->target == TARGET_ALL &&
                                     query->min_length == 1 &&
                                     !array_argument(arguments, &containing_parameter);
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

/* If single items are results, the k-th of them is as far down as the top k can reach. */
static uint32_t kth_largest_count(Worker *owner, const uint32_t *counts, size_t id_count,
                                  uint64_t k)
{
    if (k > id_count)
        return 0;

    uint32_t *sorted = NEW(owner, uint32_t, id_count);
    copy_ids(sorted, counts, id_count);
    sort_ids(owner, sorted, id_count);

    uint32_t count = sorted[id_count - k];
    job_free(owner, sorted);
    return count;
}

/* Names only arguments that the function has. A length does not shorten a search for closed ones.
 */
static const char *narrowing_hint(Arguments arguments, const PatternQuery *query)
{
    if (query->top_k > 0)
        return "Raise minsup or min_count, or lower top_k";
    if (!has_parameter(arguments, &top_k_parameter))
        return "Raise minsup or min_count";
    if (query->target != TARGET_ALL)
        return "Raise minsup or min_count, or pass top_k";
    return has_parameter(arguments, &target_parameter)
               ? "Raise minsup or min_count, or pass max_len, top_k or target => 'closed'"
               : "Raise minsup or min_count, or pass max_len or top_k";
}

bool thresholds_apply(Thresholds *thresholds, Input *input, Items *items)
{
    Call *call = input->call;
    PatternQuery *query = &thresholds->query;
    size_t id_count = dataset_id_count(&input->dataset);
    uint32_t *counts = NEW(call->owner, uint32_t, id_count);
    IdSpan excluded =
        find_ids(&input->items, array_argument(call->arguments, &excluding_parameter));

    call->narrowing_hint = narrowing_hint(call->arguments, query);
    copy_ids(counts, input->dataset.id_counts, id_count);
    for (uint32_t i = 0; i < excluded.count; i++)
        if (excluded.ids[i] != NO_ID)
            counts[excluded.ids[i]] = 0;
    query->min_count =
        Max(query->min_count, count_for_support(thresholds->minsup, input->dataset.count));
    if (query->top_k > 0 && thresholds->singles_are_results) {
        uint32_t floor = kth_largest_count(call->owner, counts, id_count, query->top_k);

        query->min_count = Max(query->min_count, floor);
    }
    *items = items_select(input, counts, query->min_count);
    job_free(call->owner, counts);
    return items_find_all(items, array_argument(call->arguments, &containing_parameter),
                          &query->containing) &&
           items->view.item_count > 0;
}
