/* The shapes that sequences come in. */
#include "pg/input/sequence_source.h"

#include "parser/parse_coerce.h"

#define SHAPE_HINT                                                                                 \
    "Pass sequence_col, time_col and item_col, or a source of the shape (sequence, time, item), "  \
    "(sequence, time, item[]), (sequence, item[]) or (item[])."

const Parameter sequence_col_parameter = {"sequence_col", TEXTOID};
const Parameter time_col_parameter = {"time_col", TEXTOID};

/* Any but the item may be NO_COLUMN. */
typedef struct SequenceColumns {
    int key;
    int time;
    int item;
} SequenceColumns;

/* An array of items with no named time is a whole sequence. Any other shape needs a time. */
static SequenceColumns choose_columns(Arguments arguments, const Source *source)
{
    int roles[] = {column_from_argument(arguments, source, &sequence_col_parameter),
                   column_from_argument(arguments, source, &time_col_parameter),
                   column_from_argument(arguments, source, &item_col_parameter)};
    bool names_time = roles[1] != NO_COLUMN;
    int untimed[] = {roles[0], source->column_count == 1 ? 0 : roles[2]};

    if (!names_time && untimed[1] == NO_COLUMN)
        fill_by_position(source, untimed, lengthof(untimed));
    if (!names_time && is_array_column(source, untimed[1]))
        return (SequenceColumns){untimed[0], NO_COLUMN, untimed[1]};
    if (!fill_by_position(source, roles, lengthof(roles)))
        fail_on_shape(source,
                      "cannot tell which columns hold the sequences, the times and the items",
                      SHAPE_HINT);
    if (!names_time && TypeCategory(source->columns[roles[1]].type) == TYPCATEGORY_STRING)
        fail_on_shape(
            source, "the column in the place of the time holds text",
            "Check the order of the columns. To sort steps by this text, name it as time_col.");
    return (SequenceColumns){roles[0], roles[1], roles[2]};
}

void read_sequences(Call *call, SequenceSource *sequences, bool keeps_ids)
{
    Source source = source_open(call->arguments, &source_parameter);
    SequenceColumns columns = choose_columns(call->arguments, &source);
    AttributeRequest time = {columns.time, ATTRIBUTE_ORDER};
    ReadRequest request = {columns.key, columns.item, .keeps_keys = keeps_ids};
    bool has_times = columns.time != NO_COLUMN;

    if (has_times) {
        request.attributes = &time;
        request.attribute_count = 1;
        request.form = LISTS_AS_STEPS;
    } else {
        request.repeat_hint =
            "An array is a whole sequence here. If each row is one step, pass time_col.";
    }
    time_scale_init(&sequences->scale, call,
                    has_times ? source.columns[columns.time].type : INT4OID);
    read_input(call, &source, &request, &sequences->input);
    source_close();
    sequences->times = has_times ? sequences->input.attributes : NULL;
    time_scale_apply(&sequences->scale, sequences->times);
}

void prepare_sequences(SequenceSource *source, bool keeps_times)
{
    Call *call = source->input.call;

    source->sequences =
        sequences_prepare(call->owner, &source->items.view, &source->scale.limits, keeps_times);
    call_begin_mining(call, source->sequences.count);
}
