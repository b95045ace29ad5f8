/* From arguments to a request for the reader, and the choice of who provides the rows. */
#include "pg/input/input.h"

#include "dataset/steps.h"
#include "pg/common/errors.h"
#include "pg/common/source_text.h"
#include "pg/input/amounts.h"
#include "pg/input/conditions.h"
#include "pg/input/mistakes.h"
#include "pg/output/result_scan.h"

Source source_open(Arguments arguments, const Parameter *parameter)
{
    Argument argument = any_argument(arguments, parameter);
    CarriedRows rows;
    Source source;

    if (!argument.is_given)
        BAD_ARGUMENT(SOURCE_HINT, "%s must not be NULL", parameter->name);
    if (argument.type == REGCLASSOID || argument.type == OIDOID) {
        source = source_open_relation(DatumGetObjectId(argument.value));
    } else if (unpack_carrier(argument.expression, argument.value, &rows)) {
        source = source_open_rows(rows);
    } else if (is_row_array(argument.type)) {
        source = source_open_rows((CarriedRows){.array = DatumGetArrayTypeP(argument.value)});
    } else {
        const char *text = string_of(argument.type, argument.value);

        if (!text)
            BAD_TYPE(type_is_array(argument.type)
                         ? "Make a row of even one column, as in ARRAY(SELECT ROW(items) FROM ...)."
                         : SOURCE_HINT,
                     "%s must be text, regclass or an array of rows, not %s", parameter->name,
                     format_type_be(argument.type));

        /* The planner has checked only the sources that it could know. */
        refuse_with_clauses(text, with_clauses_around(arguments.fcinfo));
        source = source_open_text(text);
    }
    source.is_main = parameter == &source_parameter || parameter == &matrix_parameter;
    return source;
}

int column_from_argument(Arguments arguments, const Source *source, const Parameter *parameter)
{
    const char *name = text_argument(arguments, parameter);

    if (!name)
        return NO_COLUMN;
    return column_named(source, name,
                        psprintf("Pass the exact name of one column as %s.", parameter->name));
}

ReadRequest request_auxiliary_columns(Arguments arguments, Source *source)
{
    static const struct {
        const Parameter *parameter;
        Role role;
        const char *name;
        bool is_required; /* by a function that has it */
    } auxiliaries[] = {{&group_col_parameter, ROLE_GROUP, "group", true},
                       {&label_col_parameter, ROLE_LABEL, "label", true},
                       {&value_col_parameter, ROLE_VALUE, "value"},
                       {&order_col_parameter, ROLE_TIE, "order"}};
    ReadRequest request = {0};

    for (size_t i = 0; i < lengthof(auxiliaries); i++) {
        const Parameter *parameter = auxiliaries[i].parameter;
        int column = column_from_argument(arguments, source, parameter);

        if (column != NO_COLUMN)
            source->columns[column].is_auxiliary = true;
        else if (auxiliaries[i].is_required && has_parameter(arguments, parameter))
            BAD_ARGUMENT("Pass the name of one of the source's columns.", "%s must not be NULL",
                         parameter->name);
        give_role(source, column, auxiliaries[i].name);
        request_attribute(&request, column, auxiliaries[i].role);
    }
    return request;
}

static const char *describe_source(const Source *source)
{
    if (source->rows.environment)
        return source->rows.subquery ? "a subquery" : "an array of rows";
    return source->relation ?: source->query;
}

void explain_source(const Call *call, const Source *source)
{
    const Results *results = call->results;

    if (!results->explanation)
        return;

    MemoryContext caller = MemoryContextSwitchTo(results->context);
    results->explanation->source = pstrdup(describe_source(source));
    results->explanation->roles = describe_roles(source);
    MemoryContextSwitchTo(caller);
}

/*
 * Has the shards provide the lists if the source is sharded and they can. Otherwise it scans the
 * rows.
 */
static void provide_rows(Call *call, Reading *reading, ShardUse shards)
{
    ArrayType *excluded = array_argument(call->arguments, &excluding_parameter);
    Thresholds thresholds = shards.drops_rare_by ? *shards.drops_rare_by : (Thresholds){0};
    const char *refusal;

    /* Each excluded item leaves a place in a top k to a rarer one, which shards must ship too. */
    if (excluded && thresholds.query.top_k > 0) {
        thresholds.query.top_k += elements_of(excluded).count;
        shards.drops_rare_by = &thresholds;
    }
    call->gathering = gather_from_shards(
        reading, shards, get_func_namespace(call->arguments.fcinfo->flinfo->fn_oid), &refusal);
    if (call->gathering)
        return;
    reading_scan(reading);
    if (reading->has_remote_rows && reading->source->is_main)
        call->shard_refusal = refusal;
}

/*
 * Ids are local to a group: order 7 of one store is not order 7 of another. The reader has joined
 * those two, but sorted the entries by group, so the list is cut where its group changes.
 */
static void split_by_group(Input *input, const char *repeat_hint)
{
    Worker *owner = input->space.owner;
    Dataset *lists = &input->dataset;

    dataset_replace(owner, lists,
                    dataset_cut(owner, lists, (Cut){dataset_attribute(lists, ROLE_GROUP)}, NULL));
    dataset_replace(owner, lists, dataset_with_list_column(owner, lists, ROLE_GROUP));
    if (repeat_hint && (int64)lists->count < input->counts.rows - input->counts.skipped)
        BAD_TYPE(repeat_hint, "an id occurs in several rows of one group");
}

/*
 * Reads only the groups that the query wants. Of an item's equal spellings, the least in the whole
 * source is shown, so where items can have several, all groups are read.
 */
static void filter_by_group(Call *call, Source *source, int column)
{
    List *group_ids;

    if (values_have_one_text(&call->input.items) &&
        wants_some_groups(call->arguments.fcinfo, &group_ids)) {
        source->filter = membership_text(&source->columns[column], group_ids);
        source->filter_column = column;
    }
}

void read_input(Call *call, const Source *source, ReadRequest request, ShardUse shards)
{
    const char *repeat_hint = request.repeat_hint;
    bool is_grouped = requested_column(&request, ROLE_GROUP) != NO_COLUMN;
    int kept = 0;

    /* Shards count only for the plainest searches, and a rare item may have a frequent ancestor. */
    shards.may_count &= !any_argument(call->arguments, &max_overlap_parameter).is_given &&
                        !array_argument(call->arguments, &containing_any_parameter);
    if (call->hierarchy)
        shards = (ShardUse){0};
    for (int i = 0; i < request.attribute_count; i++) {
        AttributeRequest attribute = request.attributes[i];

        /* Shards can count, or drop rare items, only in plain baskets and sequences. */
        if (attribute.role != ROLE_TIME && attribute.role != ROLE_TIE)
            shards = (ShardUse){0};
        /* A label that is the item column is not read twice. */
        if (attribute.role != ROLE_LABEL || attribute.column != request.item_column)
            request.attributes[kept++] = attribute;
    }
    request.attribute_count = kept;
    if (is_grouped)
        request.repeat_hint = NULL;
    explain_source(call, source);

    Source filtered = *source;
    Reading reading = reading_begin(&call->input, &filtered, &request);
    if (is_grouped)
        filter_by_group(call, &filtered, requested_column(&request, ROLE_GROUP));
    provide_rows(call, &reading, shards);
    if (!counting_shards(call))
        reading_finish(&reading);
    if (is_grouped)
        split_by_group(&call->input, repeat_hint);
}

static void read_baskets_from(Call *call, const Parameter *parameter, bool keeps_keys,
                              ShardUse shards)
{
    Source source = source_open(call->arguments, parameter);
    ReadRequest request = request_auxiliary_columns(call->arguments, &source);
    int value_column = requested_column(&request, ROLE_VALUE);
    int roles[] = {column_from_argument(call->arguments, &source, &basket_col_parameter),
                   column_from_argument(call->arguments, &source, &item_col_parameter)};
    int lone = roles[1] == NO_COLUMN ? lone_column(&source) : roles[1];

    if (roles[0] == NO_COLUMN && is_array_column(&source, lone))
        roles[1] = lone;
    else if (!fill_by_position(&source, roles, lengthof(roles)))
        fail_on_shape(&source, "cannot tell which columns hold the baskets and the items",
                      "Pass basket_col and item_col, or a source of the shape (basket, item), "
                      "(basket, item[]) or (item[]).");
    give_role(&source, request.key_column = roles[0], "basket");
    give_role(&source, request.item_column = roles[1], "item");
    request.keeps_keys = keeps_keys;
    request.form = value_column == NO_COLUMN ? LISTS_AS_SETS : LISTS_AS_READ;
    if (value_column != NO_COLUMN)
        check_valued_shape(&source, request.item_column, value_column);
    read_input(call, &source, request, shards);
    source_close();
    if (source.is_main)
        check_baskets(call);
}

void read_baskets(Call *call, ShardUse shards)
{
    read_baskets_from(call, &source_parameter, false, shards);
}

void read_named_baskets(Call *call, const Parameter *source)
{
    read_baskets_from(call, source, true, (ShardUse){0});
}
