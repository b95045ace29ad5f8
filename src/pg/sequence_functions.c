/* spam_mine and sequential_rules. */
#include "pg/sequence_source.h"

#include "pg/errors.h"
#include "pg/thresholds.h"

PG_FUNCTION_INFO_V1(pg_mine_spam_mine);
PG_FUNCTION_INFO_V1(pg_mine_sequential_rules);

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
static bool find_end_item(const SequenceSource *input, const char *argument, uint32_t *item)
{
    const char *text = text_argument(input->call->fcinfo, argument);

    *item = text ? items_find(&input->items, text) : NO_ID;
    return !text || *item != NO_ID;
}

/* Returns false if there can be no result. */
static bool prepare_search(Call *call, Thresholds *thresholds, SequenceSource *input,
                           SequenceQuery *query)
{
    if (text_argument(call->fcinfo, "starts_with") || text_argument(call->fcinfo, "ends_with"))
        thresholds->singles_are_results = false;
    read_sequences(call, input, false);

    bool may_have_results =
        thresholds_apply(thresholds, &input->reader.items, &input->groups, false, &input->items);
    may_have_results &= find_end_item(input, "starts_with", &query->starts_with);
    may_have_results &= find_end_item(input, "ends_with", &query->ends_with);
    query->pattern = thresholds->query;

    Label *quoted = call_keep(call, input->items.ids.count, sizeof *quoted);
    for (uint32_t item = 0; item < input->items.ids.count; item++)
        quoted[item] = quote_for_array(call, input->items.labels[item]);
    call->results->other_labels = quoted;
    prepare_sequences(input, false);
    return may_have_results;
}

static void write_pattern(Worker *worker, void *call, const FoundPattern *pattern)
{
    Outbox *outbox = &((Call *)call)->outbox;
    Row row = row_begin(worker, outbox, (size_t)pattern->length + 2);

    row_put_ids(&row, (IdSet){pattern->ids, pattern->length});
    row_put(&row, pattern->count);
    row_end(worker, outbox, row);
}

static void render_sequence(Results *results, Row *row, Datum *values, bool *nulls)
{
    RowIds ids = row_take_ids(row);
    uint32_t count = row_take(row);

    values[0] = render_pattern(&results->buffers[0], results->other_labels, ids, 0, ids.count);
    values[1] = render_items(&results->buffers[1], results->labels, ids);
    values[2] = render_steps(&results->buffers[2], ids);
    values[3] = Int32GetDatum((int32)ids.count);
    values[4] = Int64GetDatum(count);
    values[5] = render_support(results, count);
    values[6] = Int64GetDatum(results->total);
}

static void spam_mine(Call *call)
{
    Thresholds thresholds = thresholds_from_arguments(call->fcinfo, false);
    SequenceSource input;
    SequenceQuery query;

    if (prepare_search(call, &thresholds, &input, &query))
        sequences_mine(call->owner, &input.sequences, &query, write_pattern, call);
}

Datum pg_mine_spam_mine(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, (MinerFunction){"spam_mine", "tanilfl", spam_mine, render_sequence});
}

static void write_rule(Worker *worker, void *call, const uint32_t *ids, uint32_t length,
                       RuleCounts counts)
{
    Outbox *outbox = &((Call *)call)->outbox;
    Row row = row_begin(worker, outbox, (size_t)length + 5);

    row_put_counts(&row, counts);
    row_put_ids(&row, (IdSet){ids, length});
    row_put(&row, step_begin(ids, length));
    row_end(worker, outbox, row);
}

static void render_rule(Results *results, Row *row, Datum *values, bool *nulls)
{
    RuleCounts counts = row_take_counts(row, results->total);
    RowIds ids = row_take_ids(row);
    uint32_t split = row_take(row);

    values[0] = render_pattern(&results->buffers[0], results->other_labels, ids, 0, split);
    values[1] = render_pattern(&results->buffers[1], results->other_labels, ids, split, ids.count);
    values[2] = render_items(&results->buffers[2], results->labels, ids);
    values[3] = render_steps(&results->buffers[3], ids);
    values[4] = Int64GetDatum(counts.both);
    values[5] = render_support(results, counts.both);
    values[6] = Float8GetDatum(rule_confidence(counts));
    values[7] = Float8GetDatum(rule_lift(counts));
    values[8] = Int64GetDatum(counts.antecedent);
    values[9] = Int64GetDatum(counts.consequent);
    values[10] = Int64GetDatum(counts.total);
}

static void sequential_rules(Call *call)
{
    Thresholds thresholds = thresholds_from_arguments(call->fcinfo, true);
    SequenceSource input;
    SequenceQuery query;

    if (thresholds.rules.rank_by == RANK_BY_LEVERAGE)
        BAD_ARGUMENT("Pass 'count', 'confidence' or 'lift'.",
                     "sequential rules have no leverage to rank by");
    if (prepare_search(call, &thresholds, &input, &query))
        sequential_rules_mine(call->owner, &input.sequences, &query, &thresholds.rules, write_rule,
                              call);
}

Datum pg_mine_sequential_rules(PG_FUNCTION_ARGS)
{
    return run_miner(
        fcinfo, (MinerFunction){"sequential_rules", "ttanlffflll", sequential_rules, render_rule});
}
