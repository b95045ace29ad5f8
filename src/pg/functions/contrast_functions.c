/* contrast_itemsets and contrast_sequences. A row is the rule from its pattern to the label. */
#include "pg/input/search.h"

#include <math.h>

#include "mining/rules/rules.h"
#include "pg/common/errors.h"
#include "pg/common/fisher.h"
#include "pg/input/hierarchy.h"
#include "pg/input/outcomes.h"
#include "pg/output/renderers.h"

#define DEFAULT_TOP_K 20

/* What a row's p_value depends on, besides its counts. */
typedef struct SearchSpace {
    bool has_sequences;
    double distinct_items;
    uint64_t total;
} SearchSpace;

/*
 * Among thousands of patterns, some mark any label by chance. So Fisher's p-value is multiplied by
 * the number of patterns of its length, and by 2^length, which gives the lengths a half, a quarter
 * and so on of alpha (Webb's layered critical values). Of m items there are C(m, length) sets, and
 * at most (2m)^length sequences, as each item may or may not begin a step.
 */
static double p_value_of(const SearchSpace *space, Contingency table, double length)
{
    double items = space->distinct_items;
    double log_patterns = space->has_sequences
                              ? length * log(2 * items)
                              : lgamma(items + 1) - lgamma(length + 1) - lgamma(items - length + 1);

    return fmin(1, exp(fisher_log_p_value(table) + log_patterns + length * M_LN2));
}

static RENDERER(render_other_count)
{
    return field(Int64GetDatum(result->row.antecedent_count - result->row.count));
}

static RENDERER(render_other_total)
{
    return field(Int64GetDatum(result->total - result->row.consequent_count));
}

static RENDERER(render_p_value)
{
    const Row *row = &result->row;
    Contingency table =
        table_of_counts(row->count, row->antecedent_count, row->consequent_count, result->total);

    return field(Float8GetDatum(p_value_of(result->details, table, row->ids.count)));
}

static const ResultColumn columns[] = {
    PATTERN_COLUMNS,
    RULE_MEASURE_COLUMNS,
    {"other_count", INT8OID, render_other_count},
    {"label_total", INT8OID, render_consequent_count},
    {"other_total", INT8OID, render_other_total},
    {"rate", FLOAT8OID, render_confidence},
    {"p_value", FLOAT8OID, render_p_value},
    {0},
};

/* A sink that passes on the findings whose p_value is at most alpha. */
typedef struct ChanceFilter {
    Call *call;
    double alpha;
    int64 offered;
    int64 dropped;
} ChanceFilter;

/* The top k come once the search has ended, and so on the backend's thread. */
static void filter_by_chance(Worker *owner, void *context, const Finding *finding)
{
    ChanceFilter *filter = context;
    const SearchSpace *space = filter->call->results->current.details;
    Contingency table = table_of_counts(finding->count, finding->antecedent_count,
                                        finding->consequent_count, space->total);

    assert(owner == filter->call->owner);
    filter->offered++;
    if (p_value_of(space, table, finding->ids.count) <= filter->alpha)
        sink_put(owner, call_sink(filter->call), finding);
    else
        filter->dropped++;
}

static void tell_of_dropped(const ChanceFilter *filter)
{
    if (filter->dropped > 0)
        ereport(NOTICE,
                errmsg("dropped %lld of the top %lld, whose p_value is above %g",
                       (long long)filter->dropped, (long long)filter->offered, filter->alpha),
                errhint("Chance could explain those. Pass alpha => 1 to see them."));
}

static Thresholds check_arguments(Arguments arguments, Contrast *contrast)
{
    Thresholds thresholds = filters_from_arguments(arguments, DEFAULT_TOP_K);
    bool by_lift = choice_argument(arguments, &contrast_rank_by_parameter) > 0;

    if (!text_argument(arguments, &label_parameter))
        BAD_ARGUMENT("To contrast the rows in which a column is NULL, select `column IS NULL`.",
                     "label must not be NULL");
    if (by_lift && !has_threshold(arguments))
        BAD_ARGUMENT("Pass minsup or min_count, or use rank_by => 'leverage'.",
                     "rank_by 'lift' needs a threshold besides top_k");
    *contrast = (Contrast){.filter.rank_by = by_lift ? RANK_BY_CONFIDENCE : RANK_BY_LEVERAGE};
    return thresholds;
}

/* Finds the labelled lists and selects the items. Returns false if there can be no result. */
static bool apply_label(Call *call, bool has_sequences, Thresholds *thresholds, Contrast *contrast,
                        Items *items)
{
    Input *input = &call->input;
    Outcomes outcomes = find_outcomes(call, has_sequences);
    SearchSpace *space = call_keep(call, 1, sizeof *space);

    *space = (SearchSpace){has_sequences, outcomes.distinct_items, input->dataset.count};
    call->results->current.details = space;
    contrast->labelled = outcomes.labelled;
    contrast->label_total = outcomes.label_total;
    thresholds->query.min_count = Max(thresholds->query.min_count,
                                      count_for_support(thresholds->minsup, outcomes.label_total));
    thresholds->minsup = 0;

    bool may_have_results = thresholds_apply(call, thresholds, items);
    call->narrowing_hint = "Pass min_count or max_len, or lower top_k";
    return may_have_results && outcomes.label_total > 0 &&
           outcomes.label_total < input->dataset.count;
}

static void contrast_itemsets(Call *call)
{
    Contrast contrast;
    Thresholds thresholds = check_arguments(call->arguments, &contrast);
    ChanceFilter filter = {call, float_argument(call->arguments, &alpha_parameter)};
    Items items;

    read_hierarchy(call, &thresholds.query);
    read_baskets(call, (ShardUse){0});

    bool may_have_results = apply_label(call, false, &thresholds, &contrast, &items);
    call_begin_mining(call);
    if (may_have_results)
        contrast_itemsets_mine(call->owner, &items.view, &thresholds.query, &contrast,
                               (Sink){filter_by_chance, &filter});
    tell_of_dropped(&filter);
}

DEFINE_MINER(contrast_itemsets, columns, contrast_itemsets)

static void contrast_sequences(Call *call)
{
    Contrast contrast;
    Thresholds thresholds = check_arguments(call->arguments, &contrast);
    ChanceFilter filter = {call, float_argument(call->arguments, &alpha_parameter)};
    SequenceQuery query = step_filters_from_arguments(call->arguments);
    SequenceSource source;
    Items items;

    read_sequences(call, &source, false, (ShardUse){0});

    bool may_have_results = apply_label(call, true, &thresholds, &contrast, &items);
    call_quote_texts(call, items.view.item_count);
    call_begin_mining(call);

    Sequences sequences = sequences_prepare(call->owner, &items.view, &source.scale.limits);
    query.pattern = thresholds.query;
    if (may_have_results)
        contrast_sequences_mine(call->owner, &sequences, &query, &contrast,
                                (Sink){filter_by_chance, &filter});
    tell_of_dropped(&filter);
}

DEFINE_MINER(contrast_sequences, columns, contrast_sequences)
