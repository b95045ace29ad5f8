/* The shapes that baskets come in. */
#include "pg/baskets.h"

static Roles choose_columns(FunctionCallInfo fcinfo, const Source *source)
{
    int roles[] = {column_from_argument(fcinfo, source, "basket_col"),
                   column_from_argument(fcinfo, source, "item_col")};
    int lone = source->column_count == 1 ? 0 : roles[1];

    if (roles[0] == NO_COLUMN && is_array_column(source, lone))
        return (Roles){NO_COLUMN, NO_COLUMN, lone};
    if (!fill_by_position(source, roles, lengthof(roles)))
        fail_on_shape(source, "cannot tell which columns hold the baskets and the items",
                      "Pass basket_col and item_col, or a source of the shape (basket, item), "
                      "(basket, item[]) or (item[]).");
    return (Roles){roles[0], NO_COLUMN, roles[1]};
}

void read_basket_rows(Call *call, BasketInput *input)
{
    Source source = source_open(argument_named(call->fcinfo, "source"), "source");

    input->call = call;
    reader_read(&input->reader, call, &source, choose_columns(call->fcinfo, &source));
    source_close();
}

bool read_baskets(Call *call, Thresholds *thresholds, BasketInput *input)
{
    read_basket_rows(call, input);

    Groups groups = reader_finish(&input->reader, (Finishing){.repeats = JOIN_LISTS});
    bool may_have_results =
        thresholds_apply(thresholds, &input->reader.items, &groups, true, &input->items);

    input->baskets = items_in_baskets(&input->items, &groups);
    call_begin_mining(call, groups.count);
    return may_have_results;
}
