/* spam_mine, sequential_rules and sequence_matches. */
#include "pg/thresholds.h"

#include "parser/parse_coerce.h"

#include "base/id_counts.h"
#include "base/sort.h"
#include "pg/errors.h"
#include "pg/time_limits.h"

PG_FUNCTION_INFO_V1(pg_mine_spam_mine);
PG_FUNCTION_INFO_V1(pg_mine_sequential_rules);
PG_FUNCTION_INFO_V1(pg_mine_sequence_matches);

#define STEP_SEPARATOR "} -> {"
#define SHAPE_HINT                                                                                 \
    "Pass sequence_col, time_col and item_col, or a source of the shape (sequence, time, item), "  \
    "(sequence, time, item[]), (sequence, item[]) or (item[])."

typedef struct SequenceCall {
    Call *call;
    Reader reader;
    TimeScale scale;
    Groups groups;
    Items items;
    Label *quoted; /* each item as an array literal has it */
    Sequences sequences;
    WordVector *matches; /* per worker: a sequence's number, and then its steps' times */
} SequenceCall;

static Roles choose_columns(FunctionCallInfo fcinfo, const Source *source)
{
    int roles[] = {column_from_argument(fcinfo, source, "sequence_col"),
                   column_from_argument(fcinfo, source, "time_col"),
                   column_from_argument(fcinfo, source, "item_col")};
    bool names_time = roles[1] != NO_COLUMN;
    int untimed[] = {roles[0], source->column_count == 1 ? 0 : roles[2]};

    if (!names_time && untimed[1] == NO_COLUMN)
        fill_by_position(source, untimed, lengthof(untimed));
    if (!names_time && is_array_column(source, untimed[1]))
        return (Roles){untimed[0], NO_COLUMN, untimed[1]};
    if (!fill_by_position(source, roles, lengthof(roles)))
        fail_on_shape(source,
                      "cannot tell which columns hold the sequences, the times and the items",
                      SHAPE_HINT);
    if (!names_time && TypeCategory(source->columns[roles[1]].type) == TYPCATEGORY_STRING)
        fail_on_shape(
            source, "the column in the place of the time holds text",
            "Check the order of the columns. To sort steps by this text, name it as time_col.");
    return (Roles){roles[0], roles[1], roles[2]};
}

static void read_sequences(Call *call, SequenceCall *input, bool keeps_ids)
{
    Source source = source_open(argument_named(call->fcinfo, "source"), "source");
    Roles roles = choose_columns(call->fcinfo, &source);

    input->call = call;
    time_scale_init(&input->scale, call,
                    roles.time == NO_COLUMN ? INT4OID : source.columns[roles.time].type);
    reader_read(&input->reader, call, &source, roles);
    source_close();
    input->groups = reader_finish(
        &input->reader,
        (Finishing){keeps_ids, roles.time == NO_COLUMN ? REFUSE_REPEATS : JOIN_LISTS,
                    "An array is a whole sequence here. If each row is one step, pass time_col."});
    time_scale_apply(&input->scale, &input->reader, &input->groups);
}

static void prepare_sequences(SequenceCall *input, bool keeps_times)
{
    SequenceInput prepared = {input->groups,       input->items.item_of_id, input->items.ids.count,
                              input->items.counts, input->scale.limits,     keeps_times};

    input->sequences = sequences_prepare(input->call->owner, &prepared);
    call_begin_mining(input->call, input->groups.count);
}

static Label quote_for_array(Call *call, Arena *arena, Label label)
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
    label = label_create(call->owner, arena, quoted.data);
    pfree(quoted.data);
    return label;
}

/* Returns false if the argument names an item that no result can have. */
static bool find_end_item(const SequenceCall *input, const char *argument, uint32_t *item)
{
    const char *text = text_argument(input->call->fcinfo, argument);

    *item = text ? items_find(&input->items, text) : NO_ID;
    return !text || *item != NO_ID;
}

/* Returns false if there can be no result. */
static bool prepare_search(Call *call, Thresholds *thresholds, SequenceCall *input,
                           SequenceQuery *query)
{
    Arena *storage = &input->reader.storage;

    if (text_argument(call->fcinfo, "starts_with") || text_argument(call->fcinfo, "ends_with"))
        thresholds->singles_are_results = false;
    read_sequences(call, input, false);

    bool may_have_results =
        thresholds_apply(thresholds, &input->reader.items, &input->groups, false, &input->items);
    may_have_results &= find_end_item(input, "starts_with", &query->starts_with);
    may_have_results &= find_end_item(input, "ends_with", &query->ends_with);
    query->pattern = thresholds->query;
    input->quoted = NEW(call->owner, Label, input->items.ids.count);
    for (uint32_t item = 0; item < input->items.ids.count; item++)
        input->quoted[item] = quote_for_array(call, storage, input->items.labels[item]);
    prepare_sequences(input, false);
    return may_have_results;
}

static Row begin_pattern_row(Worker *worker, const SequenceCall *input, IdSet ids)
{
    size_t texts = labels_size(input->quoted, ids) + labels_size(input->items.labels, ids);

    return row_begin(worker, input->call,
                     texts + ids.count * (sizeof STEP_SEPARATOR + sizeof(int32)), NO_NULL_COLUMN);
}

static void put_pattern_text(Row *row, const SequenceCall *input, IdSet ids)
{
    char *text = row_begin_value(row);

    for (uint32_t i = 0; i < ids.count; i++) {
        Label label = input->quoted[item_of(ids.ids[i])];

        if (i > 0 && ids.ids[i] & NEW_STEP)
            row_append(row, STEP_SEPARATOR, strlen(STEP_SEPARATOR));
        else
            row_append(row, i > 0 ? "," : "{", 1);
        row_append_padded(row, label_text(label), label_length(label));
    }
    row_append(row, "}", 1);
    row_end_value(row, text);
}

static void put_items_and_steps(Row *row, const SequenceCall *input, IdSet ids)
{
    row_put_labels(row, input->items.labels, ids);

    char *steps = row_begin_array(row, INT4OID, ids.count);
    for (uint32_t i = 0, step = 0; i < ids.count; i++) {
        step += (ids.ids[i] & NEW_STEP) != 0;
        row_append(row, (const char *)&step, sizeof step);
    }
    row_end_value(row, steps);
}

static void write_pattern(Worker *worker, void *context, const FoundPattern *pattern)
{
    const SequenceCall *input = context;
    IdSet ids = {pattern->ids, pattern->length};
    Row row = begin_pattern_row(worker, input, ids);

    put_pattern_text(&row, input, ids);
    put_items_and_steps(&row, input, ids);
    row_put_int4(&row, (int32)pattern->length);
    row_put_int8(&row, pattern->count);
    row_put_float8(&row, (double)pattern->count / (double)input->sequences.count);
    row_put_int8(&row, (int64)input->sequences.count);
    row_end(worker, input->call, &row);
}

static void spam_mine(Call *call, void *unused)
{
    Thresholds thresholds = thresholds_from_arguments(call->fcinfo, false);
    SequenceCall input;
    SequenceQuery query;

    if (prepare_search(call, &thresholds, &input, &query))
        sequences_mine(call->owner, &input.sequences, &query, write_pattern, &input);
}

Datum pg_mine_spam_mine(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, "spam_mine", "tanilfl", spam_mine, NULL);
}

static void write_rule(Worker *worker, void *context, const uint32_t *ids, uint32_t length,
                       RuleCounts counts)
{
    const SequenceCall *input = context;
    uint32_t split = step_begin(ids, length);
    Row row = begin_pattern_row(worker, input, (IdSet){ids, length});

    put_pattern_text(&row, input, (IdSet){ids, split});
    put_pattern_text(&row, input, (IdSet){ids + split, length - split});
    put_items_and_steps(&row, input, (IdSet){ids, length});
    row_put_int8(&row, counts.both);
    row_put_float8(&row, (double)counts.both / counts.total);
    row_put_float8(&row, rule_confidence(counts));
    row_put_float8(&row, rule_lift(counts));
    row_put_int8(&row, counts.antecedent);
    row_put_int8(&row, counts.consequent);
    row_put_int8(&row, counts.total);
    row_end(worker, input->call, &row);
}

static void sequential_rules(Call *call, void *unused)
{
    Thresholds thresholds = thresholds_from_arguments(call->fcinfo, true);
    SequenceCall input;
    SequenceQuery query;

    if (thresholds.rules.rank_by == RANK_BY_LEVERAGE)
        BAD_ARGUMENT("Pass 'count', 'confidence' or 'lift'.",
                     "sequential rules have no leverage to rank by");
    if (prepare_search(call, &thresholds, &input, &query))
        sequential_rules_mine(call->owner, &input.sequences, &query, &thresholds.rules, write_rule,
                              &input);
}

Datum pg_mine_sequential_rules(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, "sequential_rules", "ttanlffflll", sequential_rules, NULL);
}

static void check_pattern(ArrayType *items, ArrayType *steps)
{
    const char *hint =
        "Pass items and steps as spam_mine returns them, as in '{a,b,c}', '{1,1,2}'.";

    if (!items || !steps || elements_of(items).count == 0 || array_contains_nulls(items) ||
        array_contains_nulls(steps))
        BAD_ARGUMENT(hint, "items and steps must not be empty or hold NULL");
    if (elements_of(items).count != elements_of(steps).count)
        BAD_ARGUMENT(hint, "items and steps differ in length");

    const int32 *numbers = (const int32 *)ARR_DATA_PTR(steps);
    for (int i = 0, last = 0; i < elements_of(steps).count; last = numbers[i++])
        if (numbers[i] != last + 1 && (i == 0 || numbers[i] != last))
            BAD_ARGUMENT(hint, "steps must start at 1 and rise by 0 or 1");
}

/* Returns an empty pattern if the source lacks one of its items. */
static IdSet find_pattern(const SequenceCall *input, ArrayType *items, ArrayType *steps)
{
    Elements elements = elements_of(items);
    const int32 *numbers = (const int32 *)ARR_DATA_PTR(steps);
    uint32_t *ids = NEW(input->call->owner, uint32_t, elements.count);
    uint32_t length = 0;

    for (int i = 0, first = 0; i < elements.count; i++) {
        Datum element = 0;

        next_text(&elements, &element);
        ids[length] = items_find(&input->items, TextDatumGetCString(element));
        if (ids[length++] == NO_ID)
            return (IdSet){NULL, 0};
        if (i + 1 < elements.count && numbers[i + 1] == numbers[i])
            continue;
        length = first + sort_distinct_ids(input->call->owner, ids + first, length - first);
        ids[first] |= NEW_STEP;
        first = (int)length;
    }
    return (IdSet){ids, length};
}

static void note_match(Worker *worker, void *context, size_t sequence, const uint64_t *times,
                       uint32_t step_count)
{
    uint64_t *match =
        VECTOR_EXTEND(worker, &((SequenceCall *)context)->matches[worker->index], step_count + 1);

    match[0] = sequence;
    memcpy(match + 1, times, step_count * sizeof *times);
}

/* Only the backend can render ids and times, so matches are written after the search. */
static void write_match(SequenceCall *input, const uint64_t *match, uint32_t step_count,
                        Arena *arena)
{
    Call *call = input->call;
    Reader *reader = &input->reader;
    Label id =
        label_create(call->owner, arena,
                     reader->has_keys ? values_key_text(&reader->keys, input->groups.keys[match[0]])
                                      : position_text(call, match[0]));
    Label *times = ARENA_NEW(call->owner, arena, Label, step_count);
    uint32_t *order = ARENA_NEW(call->owner, arena, uint32_t, step_count);
    IdSet steps = {order, step_count};

    first_combination(order, step_count);
    for (uint32_t step = 0; step < step_count; step++)
        times[step] =
            label_create(call->owner, arena, time_text(&input->scale, reader, match[1 + step]));

    Row row = row_begin(call->owner, call, id.size + labels_size(times, steps), NO_NULL_COLUMN);
    row_append(&row, id.image, VARHDRSZ + label_length(id));
    row_put_labels(&row, times, steps);
    row_end(call->owner, call, &row);
    arena_release(arena, (ArenaMark){0});
    MemoryContextReset(call->scratch);
}

static void sequence_matches(Call *call, void *unused)
{
    ArrayType *items = array_argument(call->fcinfo, "items");
    ArrayType *steps = array_argument(call->fcinfo, "steps");
    SequenceCall input;
    Values *values = &input.reader.items;
    Arena arena = {0};

    check_pattern(items, steps);
    read_sequences(call, &input, true);
    input.items = items_select(values,
                               count_ids(call->owner, input.groups.values, input.groups.count,
                                         values->dictionary.count, false),
                               1);
    input.matches = NEW_PER_WORKER(call->owner, WordVector);
    prepare_sequences(&input, true);

    IdSet pattern = find_pattern(&input, items, steps);
    uint32_t step_count = ((const int32 *)ARR_DATA_PTR(steps))[elements_of(steps).count - 1];
    if (pattern.count > 0)
        sequences_match(call->owner, &input.sequences, pattern.ids, pattern.count, note_match,
                        &input);
    for (int i = 0; i < call->job.threads; i++)
        for (size_t at = 0; at < input.matches[i].count; at += step_count + 1)
            write_match(&input, input.matches[i].data + at, step_count, &arena);
}

Datum pg_mine_sequence_matches(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, "sequence_matches", "ta", sequence_matches, NULL);
}
