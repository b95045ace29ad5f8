/* From arguments to a PatternQuery. */
#include "pg/input/thresholds.h"

#include <math.h>

#include "pg/common/advice.h"
#include "pg/common/errors.h"
#include "pg/shards/gathering.h"
#include "pg/input/hierarchy.h"
#include "pg/input/mistakes.h"

/* A value above 1 is mostly a count or a percentage, so the hint offers both. */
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

Thresholds filters_from_arguments(Arguments arguments, int64 default_top_k)
{
    Thresholds thresholds = {.minsup = minsup_argument(arguments)};
    PatternQuery *query = &thresholds.query;
    int64 min_count = integer_argument(arguments, &min_count_parameter);

    thresholds.min_count = Max(min_count, 1);
    query->min_count = (uint32_t)CLAMP(min_count, 1, INT32_MAX);
    query->top_k = integer_argument(arguments, &top_k_parameter) ?: default_top_k;
    query->target = choice_argument(arguments, &target_parameter);
    query->min_length = (uint32_t)integer_argument(arguments, &min_len_parameter);
    query->max_length = (uint32_t)integer_argument(arguments, &max_len_parameter);
    query->max_overlap = float_argument(arguments, &max_overlap_parameter);
    query->limits_overlap = any_argument(arguments, &max_overlap_parameter).is_given;
    if (query->limits_overlap && query->max_overlap == 1)
        BAD_ARGUMENT(
            "Pass the share of their baskets that two results may have in common, such as 0.5.",
            "max_overlap must be below 1");
    if (query->limits_overlap && query->top_k == 0)
        BAD_ARGUMENT("Pass top_k too.", "max_overlap needs top_k");
    integer_argument(arguments, &min_total_parameter);
    return thresholds;
}

bool has_threshold(Arguments arguments)
{
    return any_argument(arguments, &minsup_parameter).is_given ||
           any_argument(arguments, &min_count_parameter).is_given;
}

Thresholds thresholds_from_arguments(Arguments arguments)
{
    Thresholds thresholds = filters_from_arguments(arguments, 0);
    const PatternQuery *query = &thresholds.query;

    if (!has_threshold(arguments) && query->top_k == 0)
        BAD_ARGUMENT(has_parameter(arguments, &top_k_parameter) ? "Pass minsup, min_count or top_k."
                                                                : "Pass minsup or min_count.",
                     "a threshold is required");
    if (!has_threshold(arguments) && query->target == TARGET_MAXIMAL)
        BAD_ARGUMENT("Pass minsup or min_count, or use target => 'closed'.",
                     "target 'maximal' needs a threshold besides top_k");
    thresholds.singles_are_results = query->target == TARGET_ALL && query->min_length == 1 &&
                                     !query->limits_overlap &&
                                     !array_argument(arguments, &containing_parameter) &&
                                     !array_argument(arguments, &containing_any_parameter);
    return thresholds;
}

Thresholds rule_thresholds_from_arguments(Arguments arguments, RuleFilter *filter)
{
    Thresholds thresholds = thresholds_from_arguments(arguments);

    *filter = (RuleFilter){.min_confidence = float_argument(arguments, &minconf_parameter)};
    filter->min_lift = float_argument(arguments, &min_lift_parameter);
    filter->rank_by = choice_argument(arguments, &rank_by_parameter);
    if (!has_threshold(arguments) && filter->rank_by != RANK_BY_COUNT)
        BAD_ARGUMENT("Pass minsup or min_count, or use rank_by => 'count'.",
                     "this rank_by needs a threshold besides top_k");
    if (thresholds.query.top_k == 0 && filter->rank_by != RANK_BY_COUNT)
        advise(IGNORED_RANKING, "rank_by is ignored without top_k",
               "Pass top_k too, or sort all rules with ORDER BY.");
    thresholds.singles_are_results = false;
    return thresholds;
}

/*
 * Names only arguments that the function has. A length does not shorten a search for closed ones.
 */
static const char *narrowing_hint(Arguments arguments, const PatternQuery *query)
{
    if (query->top_k > 0 && query->target == TARGET_ALL)
        return "Raise minsup or min_count, or lower top_k or max_len";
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

/* Shards' sums may not fit `counts`, so that only tells which of the ids reach the threshold. */
static void apply_to_sums(Gathering *gathering, const Thresholds *thresholds, IdSpan excluded,
                          uint32_t *counts)
{
    uint64_t *sums = gathering->id_counts.data;

    for (uint32_t i = 0; i < excluded.count; i++)
        if (excluded.ids[i] != NO_ID)
            sums[excluded.ids[i]] = 0;
    gathering->least = needed_sum(gathering->input->space.owner, thresholds, sums,
                                  gathering->id_counts.count, gathering->total);
    gathering->singles_are_results = thresholds->singles_are_results;
    for (size_t id = 0; id < gathering->id_counts.count; id++)
        counts[id] = sums[id] >= gathering->least ? thresholds->query.min_count : 0;
}

bool find_wanted_items(Items *items, PatternQuery *query)
{
    bool lacks_all = items_allowed(items, &containing_any_parameter, &query->containing_any) &&
                     query->containing_any.count == 0;

    return items_find_all(items, &containing_parameter, &query->containing) && !lacks_all;
}

bool thresholds_apply(Call *call, Thresholds *thresholds, Items *items)
{
    Input *input = &call->input;
    PatternQuery *query = &thresholds->query;
    size_t id_count = input->dataset.id_count;
    uint32_t *counts = NEW(call->owner, uint32_t, id_count);
    IdSpan excluded = find_ids(call, &excluding_parameter);

    call->narrowing_hint = narrowing_hint(call->arguments, query);
    if (has_groups(call))
        call->narrowing_hint =
            psprintf("%s; or leave small groups out with min_total", call->narrowing_hint);
    call->minsup = thresholds->minsup;
    call->min_count = thresholds->min_count;
    copy_ids(counts, input->dataset.id_counts, id_count);
    for (uint32_t i = 0; i < excluded.count; i++)
        if (excluded.ids[i] != NO_ID)
            counts[excluded.ids[i]] = 0;
    if (counting_shards(call))
        apply_to_sums(call->gathering, thresholds, excluded, counts);
    else if (!has_groups(call))
        query->min_count = needed_count(call->owner, thresholds,
                                        (IdSpan){counts, (uint32_t)id_count}, input->dataset.count);
    *items = items_select(call, counts, query->min_count);
    job_free(call->owner, counts);
    if (!has_groups(call))
        call->record.needed_count =
            (int64)(counting_shards(call) ? call->gathering->least : query->min_count);
    check_frequent_items(call, items, thresholds);
    if (call->hierarchy)
        query->conflicts = hierarchy_conflicts(call, &items->view);

    return find_wanted_items(items, query) && items->view.item_count > 0;
}

bool read_frequent_baskets(Call *call, Thresholds *thresholds, Items *items)
{
    read_hierarchy(call, &thresholds->query);
    read_baskets(call, (ShardUse){true, thresholds});
    if (call->hierarchy)
        add_ancestors(call);

    bool may_have_results = thresholds_apply(call, thresholds, items);
    call_begin_mining(call);
    return may_have_results;
}
