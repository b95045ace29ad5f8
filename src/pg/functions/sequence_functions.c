/* spam_mine and sequential_rules, for a whole source and by group. */
#include "pg/input/sequence_source.h"
#include "pg/input/parts.h"

#include "pg/common/errors.h"
#include "pg/input/thresholds.h"
#include "pg/output/renderers.h"

static const Parameter starts_with = {"starts_with", TEXTOID};
static const Parameter ends_with = {"ends_with", TEXTOID};

#define SEARCH_PARAMETERS                                                                          \
    SEQUENCE_PARAMETERS, THRESHOLD_PARAMETERS, &top_k_parameter, &starts_with, &ends_with,         \
        STEP_FILTER_PARAMETERS, GROUP_PARAMETERS

static const Parameter *const pattern_parameters[] = {SEARCH_PARAMETERS, &target_parameter, NULL};
static const Parameter *const rule_parameters[] = {SEARCH_PARAMETERS, RULE_FILTER_PARAMETERS, NULL};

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

    return field(pattern_text(buffer, result->other_labels, ids, 0, last_step_begin(ids)));
}

static RENDERER(render_last_step)
{
    RowIds ids = result->row.ids;

    return field(pattern_text(buffer, result->other_labels, ids, last_step_begin(ids), ids.count));
}

static const ResultColumn rule_columns[] = {
    {"antecedent", TEXTOID, render_earlier_steps}, {"consequent", TEXTOID, render_last_step},
    {"items", TEXTARRAYOID, render_ids_as_items},  {"steps", INT4ARRAYOID, render_steps},
    {"support", FLOAT8OID, render_support},        RULE_MEASURE_COLUMNS,
    {"group_id", TEXTOID, render_group},           {0},
};

typedef struct SequenceSearch {
    SequenceSource source;
    SequenceQuery query;
    const RuleFilter *filter; /* NULL for patterns */
} SequenceSearch;

/* Returns false if the part lacks the item. */
static bool find_in_part(const Part *part, uint32_t *item)
{
    return *item == NO_ID || (*item = part_item(part, *item)) != NO_ID;
}

static void mine_part(Worker *owner, const Part *part, const void *context)
{
    const SequenceSearch *search = context;
    SequenceQuery query = search->query;

    query.pattern = part->query;
    if (!find_in_part(part, &query.starts_with) || !find_in_part(part, &query.ends_with))
        return;

    Sequences sequences =
        part->source_items
            ? sequences_prepare(owner, &part->view, &search->source.scale.limits, false)
            : search->source.sequences;
    if (search->filter)
        sequential_rules_mine(owner, &sequences, &query, search->filter, part->sink);
    else
        sequences_mine(owner, &sequences, &query, part->sink);
}

static void search_sequences(Call *call, Thresholds thresholds, const RuleFilter *filter)
{
    SequenceSearch search = {.query = step_filters_from_arguments(call->arguments),
                             .filter = filter};
    SequenceSource *source = &search.source;
    SequenceQuery *query = &search.query;
    Items items;

    if (text_argument(call->arguments, &starts_with) ||
        text_argument(call->arguments, &ends_with) || query->min_steps > 1)
        thresholds.singles_are_results = false;
    read_sequences(call, source, false, (ShardUse){!filter, &thresholds});

    bool may_have_results = thresholds_apply(&thresholds, &source->input, &items);
    may_have_results &= items_find(&items, &starts_with, &query->starts_with);
    may_have_results &= items_find(&items, &ends_with, &query->ends_with);
    call_quote_labels(call, items.view.item_count);
    if (aside_is_group(&source->input.aside))
        call_begin_mining(call, source->input.dataset.count);
    else
        prepare_sequences(source, &items.view, false);
    query->pattern = thresholds.query;
    if (may_have_results && source->input.gathering)
        counted_sequences_mine(call->owner, count_on_shards(&source->input, &items.view), query,
                               &source->scale.limits, call_sink(call));
    else if (may_have_results)
        mine_parts(&source->input, &items, &thresholds, mine_part, &search);
}

static void spam_mine(Call *call)
{
    search_sequences(call, thresholds_from_arguments(call->arguments), NULL);
}

DEFINE_MINER(spam_mine, pattern_parameters, pattern_columns, spam_mine)
DEFINE_MINER(spam_mine_by, pattern_parameters, pattern_columns, spam_mine)

static void sequential_rules(Call *call)
{
    RuleFilter filter;
    Thresholds thresholds = rule_thresholds_from_arguments(call->arguments, &filter);

    if (filter.rank_by == RANK_BY_LEVERAGE)
        BAD_ARGUMENT("Pass 'count', 'confidence' or 'lift'.",
                     "sequential rules have no leverage to rank by");
    search_sequences(call, thresholds, &filter);
}

DEFINE_MINER(sequential_rules, rule_parameters, rule_columns, sequential_rules)
DEFINE_MINER(sequential_rules_by, rule_parameters, rule_columns, sequential_rules)
