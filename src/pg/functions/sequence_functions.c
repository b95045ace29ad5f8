/* spam_mine and sequential_rules. Their other labels are the items as an array literal quotes them.
 */
#include "pg/input/sequence_source.h"

#include "pg/common/errors.h"
#include "pg/input/thresholds.h"
#include "pg/output/renderers.h"

PG_FUNCTION_INFO_V1(pg_mine_spam_mine);
PG_FUNCTION_INFO_V1(pg_mine_sequential_rules);

static const Parameter starts_with = {"starts_with", TEXTOID};
static const Parameter ends_with = {"ends_with", TEXTOID};

#define SEARCH_PARAMETERS                                                                          \
    SEQUENCE_PARAMETERS, THRESHOLD_PARAMETERS, &top_k_parameter, &starts_with, &ends_with

static const Parameter *const pattern_parameters[] = {SEARCH_PARAMETERS, &target_parameter, NULL};
static const Parameter *const rule_parameters[] = {SEARCH_PARAMETERS, RULE_FILTER_PARAMETERS, NULL};

static RENDERER(render_pattern)
{
    return field(
        pattern_text(buffer, result->other_labels, result->row.ids, 0, result->row.ids.count));
}

static RENDERER(render_steps)
{
    return field(steps_array(buffer, result->row.ids));
}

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

static const ResultColumn pattern_columns[] = {
    {"pattern", TEXTOID, render_pattern},  {"items", TEXTARRAYOID, render_ids_as_items},
    {"steps", INT4ARRAYOID, render_steps}, {"length", INT4OID, render_length},
    {"count", INT8OID, render_count},      {"support", FLOAT8OID, render_support},
    {"total", INT8OID, render_total},      {0},
};

static const ResultColumn rule_columns[] = {
    {"antecedent", TEXTOID, render_earlier_steps},
    {"consequent", TEXTOID, render_last_step},
    {"items", TEXTARRAYOID, render_ids_as_items},
    {"steps", INT4ARRAYOID, render_steps},
    {"count", INT8OID, render_count},
    {"support", FLOAT8OID, render_support},
    {"confidence", FLOAT8OID, render_confidence},
    {"lift", FLOAT8OID, render_lift},
    {"antecedent_count", INT8OID, render_antecedent_count},
    {"consequent_count", INT8OID, render_consequent_count},
    {"total", INT8OID, render_total},
    {0},
};

static Label quote_for_array(Call *call, Label label)
{
    const char *text = label_text(label);
    StringInfoData quoted;

    if (text[0] != '\0' && pg_strcasecmp(text, "NULL") != 0 && !strpbrk(text, "\"\\{}, \t\n\r\v\f"))
        return label;
    initStringInfo(&quoted);
    appendStringInfoChar(&quoted, '"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            appendStringInfoChar(&quoted, '\\');
        appendStringInfoChar(&quoted, *text);
    }
    appendStringInfoChar(&quoted, '"');
    label = call_keep_label(call, quoted.data);
    pfree(quoted.data);
    return label;
}

/* Returns false if the argument names an item that no result can have. */
static bool find_end_item(Call *call, const Items *items, const Parameter *end, uint32_t *item)
{
    const char *text = text_argument(call->arguments, end);

    *item = text ? items_find(items, text) : NO_ID;
    return !text || *item != NO_ID;
}

/* Returns false if there can be no result. */
static bool prepare_search(Call *call, Thresholds *thresholds, SequenceSource *source,
                           SequenceQuery *query)
{
    const Items *items = &source->items;

    if (text_argument(call->arguments, &starts_with) || text_argument(call->arguments, &ends_with))
        thresholds->singles_are_results = false;
    read_sequences(call, source, false);

    bool may_have_results = thresholds_apply(thresholds, &source->input, &source->items);
    may_have_results &= find_end_item(call, items, &starts_with, &query->starts_with);
    may_have_results &= find_end_item(call, items, &ends_with, &query->ends_with);
    query->pattern = thresholds->query;

    Label *quoted = call_keep(call, items->view.item_count, sizeof *quoted);
    for (uint32_t item = 0; item < items->view.item_count; item++)
        quoted[item] = quote_for_array(call, items->labels[item]);
    call->results->current.other_labels = quoted;
    prepare_sequences(source, false);
    return may_have_results;
}

static void spam_mine(Call *call)
{
    Thresholds thresholds = thresholds_from_arguments(call->arguments, false);
    SequenceSource source;
    SequenceQuery query;

    if (prepare_search(call, &thresholds, &source, &query))
        sequences_mine(call->owner, &source.sequences, &query, call_sink(call));
}

Datum pg_mine_spam_mine(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo,
                     &(MinerFunction){"spam_mine", pattern_parameters, pattern_columns, spam_mine});
}

static void sequential_rules(Call *call)
{
    Thresholds thresholds = thresholds_from_arguments(call->arguments, true);
    SequenceSource source;
    SequenceQuery query;

    if (thresholds.rules.rank_by == RANK_BY_LEVERAGE)
        BAD_ARGUMENT("Pass 'count', 'confidence' or 'lift'.",
                     "sequential rules have no leverage to rank by");
    if (prepare_search(call, &thresholds, &source, &query))
        sequential_rules_mine(call->owner, &source.sequences, &query, &thresholds.rules,
                              call_sink(call));
}

Datum pg_mine_sequential_rules(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, &(MinerFunction){"sequential_rules", rule_parameters, rule_columns,
                                              sequential_rules});
}
