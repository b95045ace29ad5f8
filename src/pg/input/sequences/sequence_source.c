/* The shapes that sequences come in. */
#include "pg/input/sequences/sequence_source.h"

#include "parser/parse_coerce.h"

#include "dataset/filter.h"
#include "dataset/steps.h"
#include "pg/common/errors.h"

#define SHAPE_HINT                                                                                 \
    "Pass sequence_col, time_col and item_col, or a source of the shape (sequence, time, item), "  \
    "(sequence, time, item[]), (sequence, item[]) or (item[])."

SequenceQuery step_filters_from_arguments(Arguments arguments)
{
    SequenceQuery query = {.starts_with = NO_ID, .ends_with = NO_ID};

    query.min_steps = (uint32_t)integer_argument(arguments, &min_steps_parameter);
    query.max_steps = (uint32_t)integer_argument(arguments, &max_steps_parameter);
    return query;
}

/* Any but the item may be NO_COLUMN. */
typedef struct SequenceColumns {
    int key;
    int time;
    int item;
} SequenceColumns;

static bool holds_moments(const Source *source, int column)
{
    Oid type = source->columns[column].type;

    return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

/* Times of day too. */
static bool holds_times(const Source *source, int column)
{
    return TypeCategory(source->columns[column].type) == TYPCATEGORY_DATETIME;
}

static _Noreturn void fail_on_order(const Source *source, int column, const char *role, int time)
{
    fail_on_shape(source,
                  psprintf("the columns seem out of order: %s would be the %s, and %s the time",
                           quote_identifier(source->columns[column].name), role,
                           quote_identifier(source->columns[time].name)),
                  "Put them in the order (sequence, time, item), or name them with sequence_col, "
                  "time_col and item_col.");
}

/* Text sorts "10" before "9", and "Apr" before "Mar". A name is never such a number or date. */
static void refuse_text_order(const Source *source, int column, const char *role)
{
    Oid type = source->columns[column].type;

    if (TypeCategory(type) == TYPCATEGORY_STRING && type != NAMEOID)
        fail_on_shape(
            source,
            psprintf("%s would be the %s, but holds text, which does not sort as times do",
                     quote_identifier(source->columns[column].name), role),
            "Cast it in the source, as with ::timestamptz, ::numeric or to_date. For the "
            "order of the text itself, select dense_rank() OVER (ORDER BY ...). If it is "
            "the wrong column, pass sequence_col, time_col and item_col.");
}

/* An array of items with no named time is a whole sequence. Any other shape needs a time. */
static SequenceColumns choose_columns(Arguments arguments, const Source *source)
{
    int roles[] = {column_from_argument(arguments, source, &sequence_col_parameter),
                   column_from_argument(arguments, source, &time_col_parameter),
                   column_from_argument(arguments, source, &item_col_parameter)};
    bool names_key = roles[0] != NO_COLUMN;
    bool names_time = roles[1] != NO_COLUMN;
    bool names_item = roles[2] != NO_COLUMN;
    int untimed[] = {roles[0], names_item || names_key ? roles[2] : lone_column(source)};

    if (!names_time && untimed[1] == NO_COLUMN)
        fill_by_position(source, untimed, lengthof(untimed));
    if (!names_time && is_array_column(source, untimed[1]))
        return (SequenceColumns){untimed[0], NO_COLUMN, untimed[1]};
    if (!fill_by_position(source, roles, lengthof(roles)))
        fail_on_shape(source,
                      "cannot tell which columns hold the sequences, the times and the items",
                      SHAPE_HINT);
    if (!names_key && holds_moments(source, roles[0]) && !holds_moments(source, roles[1]))
        fail_on_order(source, roles[0], "sequence's id", roles[1]);
    refuse_text_order(source, roles[1], "time");
    if (!names_item && holds_times(source, roles[2]) && !holds_times(source, roles[1]))
        fail_on_order(source, roles[2], "item", roles[1]);
    return (SequenceColumns){roles[0], roles[1], roles[2]};
}

/* A stream is (time, item), or (sequence, time, item) like any other source. */
static SequenceColumns choose_stream_columns(Arguments arguments, const Source *source)
{
    int roles[] = {column_from_argument(arguments, source, &time_col_parameter),
                   column_from_argument(arguments, source, &item_col_parameter)};
    bool names_item = roles[1] != NO_COLUMN;

    /*
     * Beside a named time and item, a third column is more likely a row's own id than a stream's.
     */
    if (any_argument(arguments, &sequence_col_parameter).is_given ||
        (source->column_count == 3 && (roles[0] == NO_COLUMN || !names_item))) {
        SequenceColumns columns = choose_columns(arguments, source);

        if (columns.time != NO_COLUMN)
            return columns;
    } else if (fill_by_position(source, roles, lengthof(roles))) {
        if (!names_item && holds_times(source, roles[1]) && !holds_times(source, roles[0]))
            fail_on_order(source, roles[1], "item", roles[0]);
        refuse_text_order(source, roles[0], "time");
        return (SequenceColumns){NO_COLUMN, roles[0], roles[1]};
    }
    fail_on_shape(source, "cannot tell which columns hold the times and the items",
                  "Pass time_col and item_col, or a source of the shape (time, item) or (sequence, "
                  "time, item).");
}

static bool continues_session(const void *context, uint64_t earlier, uint64_t later)
{
    const TimeLimits *limits = context;

    return limits->allows(limits->context, SESSION_GAP, earlier, later);
}

/*
 * Applies session_gap and then collapse_repeats, so that no repeat is dropped across two sessions.
 */
static void shape_sequences(Input *input, SequenceSource *source, bool collapses, bool keeps_ids)
{
    Worker *owner = input->space.owner;
    const TimeLimits *limits = &source->scale.limits;
    Dataset *lists = &input->dataset;

    source->times = input_values(input, ROLE_TIME);
    source->origins = NULL;
    time_scale_apply(&source->scale, source->times);
    if (!source->times && (collapses || limits->given[SESSION_GAP]))
        *lists = dataset_with_positions(owner, lists);
    if (limits->given[SESSION_GAP]) {
        Cut sessions = {dataset_attribute(lists, ROLE_TIME), continues_session, limits};

        dataset_replace(owner, lists,
                        dataset_cut(owner, lists, sessions, keeps_ids ? &source->origins : NULL));
    }

    /* Only max_skip counts empty steps. */
    if (collapses)
        dataset_replace(owner, lists,
                        dataset_collapse_repeats(owner, lists, limits->max_skip < UINT32_MAX));
}

/*
 * Shards that count do the shaping themselves. It changes the counts, so they send a new summary.
 */
static void shape_on_shards(Gathering *gathering, SequenceSource *source, bool collapses)
{
    MessageWriter *request = round_trip_begin(&gathering->trips, SHAPE);

    serialize_number(request, collapses);
    serialize_time_scale(request, &source->scale);
    take_summary(gathering);
}

void shape_as_requested(Call *call, SequenceSource *source, ChunkReader *request)
{
    const Values *times = input_values(&call->input, ROLE_TIME);
    bool collapses = deserialize_flag(request);

    deserialize_time_scale(request, &source->scale, times ? times->field.type : INT4OID);
    shape_sequences(&call->input, source, collapses, false);
}

/* Whether the steps that a rare item leaves empty would be missed. */
static bool needs_all_steps(const TimeLimits *limits, bool has_times, bool collapses)
{
    return collapses || limits->given[SESSION_GAP] || limits->max_skip < UINT32_MAX ||
           (!has_times && limits_steps(limits));
}

/* Gives the columns their roles. */
static ReadRequest request_sequences(Call *call, Source *source, PathShape shape)
{
    ReadRequest request = request_auxiliary_columns(call->arguments, source);
    int tie = requested_column(&request, ROLE_TIE);
    SequenceColumns columns = shape.is_stream ? choose_stream_columns(call->arguments, source)
                                              : choose_columns(call->arguments, source);
    bool has_times = columns.time != NO_COLUMN;

    request.key_column = columns.key;
    request.item_column = columns.item;
    request.keeps_keys = shape.keeps_ids;
    request_attribute(&request, columns.time, ROLE_TIME);
    give_role(source, columns.key, "sequence");
    give_role(source, columns.time, "time");
    give_role(source, columns.item, "item");
    if (has_times)
        request.form = LISTS_AS_SETS;
    else
        request.repeat_hint =
            "An array is a whole sequence here. If each row is one step, pass time_col.";
    if (tie != NO_COLUMN && !has_times)
        BAD_ARGUMENT("Pass that column as time_col, or leave it out.",
                     "order_col orders rows of equal time, but the source has no times");
    if (tie != NO_COLUMN)
        refuse_text_order(source, tie, "order of equal times");
    return request;
}

static Oid time_type_of(const Source *source, const ReadRequest *request)
{
    int column = requested_column(request, ROLE_TIME);

    return column != NO_COLUMN ? source->columns[column].type : INT4OID;
}

void read_sequences(Call *call, SequenceSource *sequences, bool keeps_ids, ShardUse shards)
{
    Source source = source_open(call->arguments, &source_parameter);
    ReadRequest request = request_sequences(call, &source, (PathShape){keeps_ids});
    bool has_times = requested_column(&request, ROLE_TIME) != NO_COLUMN;
    bool collapses = bool_argument(call->arguments, &collapse_repeats_parameter);

    time_scale_init(&sequences->scale, call, time_type_of(&source, &request));
    if (needs_all_steps(&sequences->scale.limits, has_times, collapses))
        shards.drops_rare_by = NULL;
    read_input(call, &source, request, shards);
    source_close();
    if (counting_shards(call))
        shape_on_shards(call->gathering, sequences, collapses);
    else
        shape_sequences(&call->input, sequences, collapses, keeps_ids);
}

static const TimeLimits *const *apply_step_scales(Input *input, TimeScale *scales, int count)
{
    const TimeLimits **limits = NEW(input->space.owner, const TimeLimits *, count);

    for (int i = 0; i < count; i++) {
        time_scale_apply(&scales[i], input_values(input, ROLE_TIME));
        limits[i] = &scales[i].limits;
    }
    return limits;
}

void read_paths(Call *call, SequenceSource *sequences, PathShape shape)
{
    Input *input = &call->input;
    Source source = source_open(call->arguments, &source_parameter);
    ReadRequest request = request_sequences(call, &source, shape);
    Oid time_type = time_type_of(&source, &request);
    bool joins_lists = shape.is_stream && request.key_column == NO_COLUMN;
    bool filters = joins_lists || any_argument(call->arguments, &excluding_parameter).is_given;
    TimeScale *step_scales = NULL;

    for (int i = 0; i < request.attribute_count; i++) {
        if (request.attributes[i].role == ROLE_GROUP) {
            request.attributes[i].role = ROLE_COHORT;
            request.form = LISTS_AS_READ;
        }
    }
    if (shape.funnel_steps > 0)
        step_scales = funnel_scales_init(&sequences->scale, call, time_type, shape.funnel_steps);
    else
        time_scale_init(&sequences->scale, call, time_type);

    /* A repeat that the reader had emptied could no longer be told from a row without an item. */
    ListForm form = request.form;
    if (filters)
        request.form = LISTS_AS_READ;
    read_input(call, &source, request, (ShardUse){0});
    source_close();
    if (filters)
        dataset_replace(call->owner, &input->dataset,
                        dataset_filter(call->owner, &input->dataset,
                                       mark_named_ids(call, &excluding_parameter), joins_lists,
                                       form));
    shape_sequences(input, sequences, bool_argument(call->arguments, &collapse_repeats_parameter),
                    shape.keeps_ids);
    sequences->step_gaps =
        step_scales ? apply_step_scales(input, step_scales, shape.funnel_steps - 1) : NULL;
}
