/* The shapes that sequences come in. */
#include "pg/sequence_source.h"

#include "parser/parse_coerce.h"

#define SHAPE_HINT                                                                                 \
    "Pass sequence_col, time_col and item_col, or a source of the shape (sequence, time, item), "  \
    "(sequence, time, item[]), (sequence, item[]) or (item[])."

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

void read_sequences(Call *call, SequenceSource *input, bool keeps_ids)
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

void prepare_sequences(SequenceSource *input, bool keeps_times)
{
    SequenceInput prepared = {input->groups,       input->items.item_of_id, input->items.ids.count,
                              input->items.counts, input->scale.limits,     keeps_times};

    input->sequences = sequences_prepare(input->call->owner, &prepared);
    call_begin_mining(input->call, input->groups.count);
}
