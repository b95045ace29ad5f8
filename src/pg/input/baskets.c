/* The shapes that baskets come in. */
#include "pg/input/baskets.h"

#include "pg/input/amounts.h"
#include "pg/input/mistakes.h"

const Parameter basket_col_parameter = {"basket_col", TEXTOID};

static ReadRequest choose_columns(Arguments arguments, const Source *source)
{
    int roles[] = {column_from_argument(arguments, source, &basket_col_parameter),
                   column_from_argument(arguments, source, &item_col_parameter)};
    int lone = roles[1] == NO_COLUMN ? lone_column(source) : roles[1];

    if (roles[0] == NO_COLUMN && is_array_column(source, lone))
        roles[1] = lone;
    else if (!fill_by_position(source, roles, lengthof(roles)))
        fail_on_shape(source, "cannot tell which columns hold the baskets and the items",
                      "Pass basket_col and item_col, or a source of the shape (basket, item), "
                      "(basket, item[]) or (item[]).");
    give_role(source, roles[0], "basket");
    give_role(source, roles[1], "item");
    return (ReadRequest){roles[0], roles[1], .form = LISTS_AS_SETS};
}

static void read_from(Call *call, const Parameter *parameter, bool keeps_keys, ShardUse shards,
                      Input *input)
{
    Source source = source_open(call->arguments, parameter);
    Aside aside = aside_find(call->arguments, &source);
    ReadRequest request = choose_columns(call->arguments, &source);

    request.attributes = &(AttributeRequest){0};
    request.keeps_keys = keeps_keys;
    request.shards = shards;
    if (aside.parameter == &value_col_parameter) {
        check_valued_shape(&source, request.item_column, aside.column);
        request.form = LISTS_AS_READ;
    }
    read_with_aside(call, &source, request, aside, input);
    source_close();
    if (source.is_main)
        check_baskets(input);
}

void read_baskets(Call *call, ShardUse shards, Input *input)
{
    read_from(call, &source_parameter, false, shards, input);
}

void read_named_baskets(Call *call, const Parameter *source, Input *input)
{
    read_from(call, source, true, (ShardUse){0}, input);
}

bool read_frequent_baskets(Call *call, Thresholds *thresholds, Input *input, Items *items)
{
    read_baskets(call, (ShardUse){true, thresholds}, input);

    bool may_have_results = thresholds_apply(thresholds, input, items);
    call_begin_mining(call, input_total(input));
    return may_have_results;
}
