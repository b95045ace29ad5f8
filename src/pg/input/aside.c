/*
 * The aside travels as the last attribute. Ids are local to a group, so a group cuts their lists.
 */
#include "pg/input/aside.h"

#include "dataset/cut.h"
#include "pg/common/errors.h"

const Parameter group_col_parameter = {"group_col", TEXTOID};
const Parameter label_col_parameter = {"label_col", TEXTOID};

Aside aside_find(Arguments arguments, Source *source)
{
    const Parameter *const all[] = {&group_col_parameter, &label_col_parameter,
                                    &value_col_parameter};

    for (size_t i = 0; i < lengthof(all); i++) {
        int column = set_column_aside(arguments, source, all[i]);

        if (column != NO_COLUMN)
            return (Aside){all[i], column};
        if (all[i] != &value_col_parameter && has_parameter(arguments, all[i]))
            BAD_ARGUMENT("Pass the name of one of the source's columns.", "%s must not be NULL",
                         all[i]->name);
    }
    return (Aside){NULL, NO_COLUMN};
}

static EntryOrder first_by(int column, EntryOrder then)
{
    EntryOrder order = {then.count + 1, {column}};

    memcpy(order.columns + 1, then.columns, then.count * sizeof *then.columns);
    return order;
}

void read_with_aside(Call *call, const Source *source, ReadRequest request, Aside aside,
                     Input *input)
{
    const char *repeat_hint = request.repeat_hint;

    if (!aside.parameter) {
        read_input(call, source, &request, input);
        return;
    }
    request.shards = (ShardUse){0};
    if (aside.parameter == &label_col_parameter && aside.column == request.item_column) {
        read_input(call, source, &request, input);
        input->aside = (Aside){aside.parameter, aside.column, &input->items,
                               input->dataset.columns[ITEM_COLUMN], true};
        return;
    }

    int column = request_attribute(&request, aside.column, ATTRIBUTE_ID);
    if (aside_is_group(&aside)) {
        request.order = first_by(column, request.order);
        request.repeat_hint = NULL;
    }
    read_input(call, source, &request, input);
    aside.values = &input->attributes[column - FIRST_ATTRIBUTE];
    aside.ids = input->dataset.columns[column];
    input->aside = aside;
    input->dataset.format.column_count--;
    if (!aside_is_group(&aside))
        return;
    input->dataset = dataset_cut(call->owner, &input->dataset, (Cut){aside.ids}, NULL);
    if (repeat_hint && (int64)input->dataset.count < input->counts.rows - input->counts.skipped)
        BAD_TYPE(repeat_hint, "an id occurs in several rows of one group");
}
