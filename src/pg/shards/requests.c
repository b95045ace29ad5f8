/* Anyone may call mine_shard, so a request is checked for all that the reader takes for granted. */
#include "pg/shards/requests.h"

#include "pg/common/errors.h"

int request_columns(const Source *source, const ReadRequest *request, const char ***names)
{
    const char **next = *names = palloc((2 + request->attribute_count) * sizeof *next);

    if (request->key_column != NO_COLUMN)
        *next++ = pstrdup(source->columns[request->key_column].name);
    if (request->shape != CELL_COLUMNS)
        *next++ = pstrdup(source->columns[request->item_column].name);
    for (int i = 0; i < request->attribute_count; i++)
        *next++ = pstrdup(source->columns[request->attributes[i].column].name);
    return (int)(next - *names);
}

void serialize_request(MessageWriter *out, const ReadRequest *request)
{
    serialize_number(out, request->key_column != NO_COLUMN);
    serialize_number(out, request->shape);
    serialize_number(out, request->needs_item);
    serialize_number(out, load_word(&request->threshold));
    serialize_number(out, request->keeps_cells);
    serialize_number(out, request->form);
    serialize_text(out, request->repeat_hint ? request->repeat_hint : "");
    for (int i = 0; i < request->attribute_count; i++)
        serialize_number(out, request->attributes[i].role);
}

static int next_column(ChunkReader *in, const Source *source, const List *names, int *used)
{
    require_sound_chunk(in->worker, *used < list_length(names));
    return column_named(source, list_nth(names, (*used)++), "Give all shards the same columns.");
}

static bool fits_shape(const Source *source, const ReadRequest *request)
{
    unsigned roles = 1U << ROLE_ITEM;
    bool has_repeats = false;

    for (int i = 0; i < request->attribute_count; i++) {
        has_repeats |= roles >> request->attributes[i].role & 1;
        roles |= 1U << request->attributes[i].role;
        if (request->shape == CELL_COLUMNS && request->attributes[i].role != ROLE_CELL)
            return false;
    }
    if (request->shape == ONE_ITEM)
        return !has_repeats &&
               (request->key_column != NO_COLUMN ||
                requested_column(request, ROLE_TIME) != NO_COLUMN ||
                (is_array_column(source, request->item_column) && !request->needs_item));
    if (request->needs_item || request->shape == CELL_COLUMNS)
        return !request->needs_item;

    Oid type = source->columns[request->item_column].type;
    return request->attribute_count == 0 &&
           (request->shape == CELL_ARRAY ? is_array_column(source, request->item_column)
                                         : request->shape == CELL_BITS && is_bit_string(type));
}

ReadRequest deserialize_request(ChunkReader *in, const Source *source, const List *names)
{
    ReadRequest request = {NO_COLUMN, NO_COLUMN, .keeps_keys = deserialize_flag(in)};
    int used = 0;

    request.shape = (ItemShape)deserialize_number(in, CELL_COLUMNS);
    request.needs_item = deserialize_flag(in);
    memcpy(&request.threshold, &(uint64_t){deserialize_number(in, UINT64_MAX)},
           sizeof request.threshold);
    request.keeps_cells = deserialize_flag(in);
    request.form = (ListForm)deserialize_number(in, LISTS_AS_SETS);
    request.repeat_hint = deserialize_text(in);
    if (!request.repeat_hint[0] || !request.keeps_keys)
        request.repeat_hint = NULL;
    if (request.keeps_keys)
        request.key_column = next_column(in, source, names, &used);
    if (request.shape != CELL_COLUMNS)
        request.item_column = next_column(in, source, names, &used);
    while (used < list_length(names)) {
        int column = next_column(in, source, names, &used);

        request_attribute(&request, column, (Role)deserialize_index(in, ROLE_COUNT));
    }
    require_sound_chunk(in->worker, fits_shape(source, &request));
    return request;
}
