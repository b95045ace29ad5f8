/* Lays out the rows, has them scanned, merges equal spellings, and has the Dataset built. */
#include "pg/reader/reader.h"

#include "pg/common/errors.h"

void request_attribute(ReadRequest *request, int column, Role role)
{
    size_t size = (request->attribute_count + 1) * sizeof(AttributeRequest);

    if (column == NO_COLUMN)
        return;
    request->attributes = request->attributes ? repalloc(request->attributes, size) : palloc(size);
    request->attributes[request->attribute_count++] = (AttributeRequest){column, role};
}

int requested_column(const ReadRequest *request, Role role)
{
    for (int i = 0; i < request->attribute_count; i++)
        if (request->attributes[i].role == role)
            return request->attributes[i].column;
    return NO_COLUMN;
}

/* The field of a column whose values get ids. It also sets up the Values that give them back. */
static Field typed_field(Values *values, Workspace space, const Source *source, int column,
                         bool of_elements)
{
    const SourceColumn *described = &source->columns[column];

    values_init(values, space, of_elements ? described->element_type : described->type,
                described->collation, described->name);
    values->field.place = column;
    return values->field;
}

static Field number_field(Oid type, int place, const char *where)
{
    Field field = {place, type, .use = AS_NUMBER};

    if (type != BOOLOID && !is_number_type(type))
        BAD_TYPE("Cells must be booleans or numbers. Cast them, or check the layout.",
                 "%s has cells of type %s", where, format_type_be(type));
    get_typlenbyvalalign(type, &field.length, &field.by_value, &field.alignment);
    return field;
}

/*
 * Groups and labels are only compared for equality, so they get ids. Times and tie-breakers need an
 * order: an integer is kept as it is, and any other type gets ids that are ranked later.
 */
static Field attribute_field(Input *input, const Source *source, AttributeRequest request)
{
    const SourceColumn *column = &source->columns[request.column];
    Values *values = &input->attributes[request.role];
    Field field;

    if (request.role == ROLE_CELL) {
        field = number_field(column->type, request.column, psprintf("column \"%s\"", column->name));
    } else {
        field = typed_field(values, input->space, source, request.column, false);
        values->is_id = request.role != ROLE_TIME && request.role != ROLE_TIE;
        field.use = values->is_integer && !values->is_id ? AS_INTEGER : AS_ID;
    }
    field.role = request.role;
    field.is_required = request.role == ROLE_TIME;
    return field;
}

/* The items of cells are their positions. */
static RowLayout *create_layout(Input *input, ItemShape shape, const ReadRequest *request)
{
    int other_fields = request->attribute_count;
    RowLayout *layout = palloc0(row_layout_size(FIRST_OTHER_FIELD + other_fields));

    layout->shape = shape;
    layout->threshold = request->threshold;
    layout->keeps_cells = request->keeps_cells;
    layout->field_count = FIRST_OTHER_FIELD + other_fields;
    layout->fields[KEY_FIELD].place = layout->fields[ITEM_FIELD].place = NO_PLACE;
    if (shape >= CELL_ARRAY)
        values_init(&input->items, input->space, INT4OID, InvalidOid, "position");
    return layout;
}

/* Describes the request's columns for the decoder, and sets up their Values. */
static RowLayout *lay_out_rows(const Source *source, const ReadRequest *request, Input *input)
{
    bool has_item_arrays = request->shape == ONE_ITEM && !request->needs_item &&
                           is_array_column(source, request->item_column);
    RowLayout *layout =
        create_layout(input, has_item_arrays ? ITEM_ARRAY : request->shape, request);
    Field *fields = layout->fields;

    if (request->key_column != NO_COLUMN)
        fields[KEY_FIELD] =
            typed_field(&input->keys, input->space, source, request->key_column, false);
    for (int i = 0; i < request->attribute_count; i++)
        fields[FIRST_OTHER_FIELD + i] = attribute_field(input, source, request->attributes[i]);
    if (layout->shape <= ITEM_ARRAY)
        fields[ITEM_FIELD] =
            typed_field(&input->items, input->space, source, request->item_column, has_item_arrays);
    else if (layout->shape == CELL_ARRAY)
        fields[ITEM_FIELD] = number_field(source->columns[request->item_column].element_type,
                                          request->item_column, "the array");
    else if (layout->shape == CELL_BITS)
        fields[ITEM_FIELD].place = request->item_column;
    fields[ITEM_FIELD].is_required = request->needs_item;
    return layout;
}

/* What each column's ids become: the lowest equal one, or the rank of a time. */
static const uint32_t *const *settle_ids(Input *input, const DatasetBuilder *builder,
                                         const ReadRequest *request)
{
    const uint32_t **new_ids = palloc0(builder->format.column_count * sizeof *new_ids);

    values_bind(&input->items, &builder->dictionaries[ITEM_COLUMN]);
    if (!request->keeps_spellings)
        new_ids[ITEM_COLUMN] = values_merge(&input->items);
    for (int i = FIRST_ATTRIBUTE; i < builder->format.column_count; i++) {
        Values *values = &input->attributes[builder->format.roles[i]];

        if (builder->format.codings[i] == CODING_RAW)
            continue;
        values_bind(values, &builder->dictionaries[i]);
        new_ids[i] = values->is_id ? values_merge(values) : values_rank(values);
    }
    return new_ids;
}

/* Lists were grouped by the bytes of their keys, so those of equal keys may still be apart. */
static void join_equal_keys(Input *input, BuildOptions options)
{
    Worker *owner = input->space.owner;
    Dataset apart = input->dataset;

    values_bind_keys(&input->keys, apart.keys, apart.count);

    const uint32_t *lowest = values_merge(&input->keys);
    if (!lowest)
        return;

    const StoredBytes **keys = NEW(owner, const StoredBytes *, apart.count);
    for (uint32_t list = 0; list < apart.count; list++) {
        keys[list] = lowest[list] == list ? apart.keys[values_best_spelling(&input->keys, list)]
                                          : keys[lowest[list]];
        MemoryContextReset(input->space.scratch);
    }
    options.new_ids = NULL;
    dataset_replace(owner, &input->dataset, dataset_regroup(owner, &apart, keys, options));
    job_free(owner, keys);
    job_free(owner, lowest);
}

/* Some layouts allow a key in one row only. `key` is one that the builder met twice, or NULL. */
static void refuse_repeat(Input *input, const StoredBytes *key, const char *hint)
{
    if (!key)
        return;
    values_bind_keys(&input->keys, &key, 1);
    BAD_TYPE(hint, "id %s occurs in several rows", values_text(&input->keys, 0));
}

Reading reading_begin(Input *input, const Source *source, const ReadRequest *request)
{
    return (Reading){input, source, request, lay_out_rows(source, request, input),
                     .has_keys = request->key_column != NO_COLUMN};
}

static bool may_join_keys(const Reading *reading)
{
    return reading->has_keys && !reading->input->keys.has_one_spelling;
}

static BuildOptions build_options(const Reading *reading)
{
    return (BuildOptions){reading->request->form,
                          reading->request->keeps_keys || may_join_keys(reading)};
}

BuildOptions reading_settle(Reading *reading)
{
    BuildOptions options = build_options(reading);

    options.new_ids = settle_ids(reading->input, &reading->builder, reading->request);
    return options;
}

void reading_finish(Reading *reading)
{
    Input *input = reading->input;
    const ReadRequest *request = reading->request;
    const StoredBytes *repeated_key = NULL;
    BuildOptions options = reading->is_built ? build_options(reading) : reading_settle(reading);

    options.repeated_key = request->repeat_hint ? &repeated_key : NULL;
    if (!reading->is_built)
        input->dataset = builder_finish(input->space.owner, &reading->builder, options);
    if (may_join_keys(reading) && !repeated_key)
        join_equal_keys(input, options);
    refuse_repeat(input, repeated_key, request->repeat_hint);
    if (reading->has_keys)
        values_bind_keys(&input->keys, input->dataset.keys, input->dataset.count);
}

void read_source(Input *input, const Source *source, const ReadRequest *request)
{
    Reading reading = reading_begin(input, source, request);

    reading_scan(&reading);
    reading_finish(&reading);
}

void read_cell_array(Input *input, ArrayType *array, const ReadRequest *request)
{
    Worker *owner = input->space.owner;
    Elements cells = all_elements_of(array);
    DatasetBuilder builder;
    RowDecoder decoder;
    RowLayout *layout = create_layout(input, CELL_ARRAY, request);

    layout->fields[ITEM_FIELD] =
        number_field(getBaseType(ARR_ELEMTYPE(array)), NO_PLACE, "the array");
    if (cells.count > 0 && ARR_NDIM(array) != 2)
        BAD_TYPE("Pass an array of rows, as in ARRAY[[1, 0], [1, 1]].",
                 "the matrix has %d dimensions, not 2", ARR_NDIM(array));
    builder_init(owner, &builder, format_of_rows(layout), 1);
    decoder_init(&decoder, owner, layout, builder.dictionaries);
    builder_open_packer(owner, &builder, &decoder.packer);
    for (; cells.index < cells.count; input->counts.rows++) {
        decode_cells(&decoder, NO_KEY, &cells, ARR_DIMS(array)[1]);
        MemoryContextReset(decoder.scratch);
    }
    decoder_finish(&decoder);
    input->dataset = builder_finish(
        owner, &builder, (BuildOptions){.new_ids = settle_ids(input, &builder, request)});
}

const char *list_key_text(Input *input, uint32_t list)
{
    return input->dataset.format.has_keys ? values_text(&input->keys, list)
                                          : position_text(input->space, list);
}

const char *order_text(Values *attribute, uint64_t order)
{
    return attribute->is_integer ? datum_text(attribute, (Datum)integer_key(order))
                                 : values_text(attribute, attribute->by_rank.ids[order]);
}
