/* Turns each row into ids as it arrives. */
#include "pg/reader.h"

#include "pg/errors.h"

/* A source this large may well go to a GPU, so CUDA starts while the rest is read. */
#define WARM_GPU_FROM_ROWS 2e6
#define WARM_GPU_FROM_VALUES 5e6
#define SAMPLED_VALUES 100000

#define MOST_OWN_IDS 65536
#define NUMBERED_AT_ONCE 256

void reader_init_values(Reader *reader, Values *values, const SourceColumn *column,
                        bool of_elements)
{
    values_init(values, reader->call, of_elements ? column->element_type : column->type,
                column->collation, column->name);
}

void reader_init(Reader *reader, Call *call, const Source *source, int key_column, bool has_extras)
{
    *reader = (Reader){.call = call, .has_keys = key_column != NO_COLUMN};
    if (!reader->has_keys)
        return;
    reader_init_values(reader, &reader->keys, &source->columns[key_column], false);
    partitions_init(call->owner, &reader->partitions, has_extras);
}

void reader_note_values(Reader *reader, size_t count)
{
    Call *call = reader->call;
    double rows = Max(call->expected_rows, (double)call->record.rows_read);

    reader->values_read += count;
    if (!reader->has_warmed_gpu && reader->values_read > SAMPLED_VALUES &&
        (rows > WARM_GPU_FROM_ROWS || (double)reader->values_read * rows >
                                          WARM_GPU_FROM_VALUES * (double)call->record.rows_read)) {
        call_warm_gpu(call);
        reader->has_warmed_gpu = true;
    }
    job_tick(call->owner, 10 * count);
}

void reader_run(Reader *reader, const Source *source, Reading reading)
{
    reading.expected_rows = &reader->call->expected_rows;
    reading.packing_schema = get_func_namespace(reader->call->fcinfo->flinfo->fn_oid);
    source_read(source, &reading);
}

IdList *reader_add_list(Reader *reader, Datum key, size_t length)
{
    Worker *owner = reader->call->owner;
    IdList *list = id_list_new(owner, &reader->storage, length);

    if (reader->lists.count == MAX_GROUPS)
        job_fail(owner, MINE_SIZE_LIMIT, "A source may have at most 2000000000 arrays.");
    if (reader->has_keys)
        partitions_add(owner, &reader->partitions, values_key(&reader->keys, key),
                       (uint32_t)reader->lists.count, 0);
    VECTOR_PUSH(owner, &reader->lists, list);
    reader_note_values(reader, length);
    return list;
}

static inline uint32_t next_item(Values *items, Elements *elements)
{
    Datum value;

    if (!next_element(elements, items->length, items->by_value, items->alignment, &value))
        return NO_ID;
    job_tick(items->call->owner, 20);
    return values_add(items, value);
}

/*
 * While all items are small numbers, the dictionary is filled in order, so that each is its own id
 * and an array is just copied. Returns false once that no longer holds.
 */
static bool copy_int4s(Reader *reader, const int32 *elements, IdList *list)
{
    Dictionary *dictionary = &reader->items.dictionary;
    uint32_t length = list->length;
    uint64_t any = length % 2 ? (uint32_t)elements[length - 1] : 0;

    if (dictionary->count != reader->own_id_count)
        return false;
    for (uint32_t i = 0; i + 1 < length; i += 2) {
        uint64_t two;

        memcpy(&two, elements + i, sizeof two);
        any |= two;
    }

    uint32_t bound = (uint32_t)(any | any >> 32);
    if (bound > Min(reader->call->expected_rows / 4, MOST_OWN_IDS))
        return false;
    for (; reader->own_id_count <= bound; reader->own_id_count++)
        dictionary_add_any_word(reader->call->owner, dictionary, reader->own_id_count);
    memcpy(list->ids, elements, length * sizeof *elements);
    return true;
}

static void number_int4s(Values *items, const int32 *elements, IdList *list)
{
    Datum datums[NUMBERED_AT_ONCE];

    for (uint32_t done = 0, count; done < list->length; done += count) {
        count = Min(list->length - done, NUMBERED_AT_ONCE);
        for (uint32_t i = 0; i < count; i++)
            datums[i] = Int32GetDatum(elements[done + i]);
        values_add_all(items, datums, count, list->ids + done);
        job_tick(items->call->owner, 10 * (size_t)count);
    }
}

static Elements open_array(Reader *reader, Datum value, bool is_null)
{
    return is_null ? (Elements){0} : elements_of((ArrayType *)flatten_value(reader->call, value));
}

static void read_list(void *context, const Datum *values, const bool *nulls)
{
    Reader *reader = context;
    int column = reader->has_keys;

    if (!reader_admits(reader, reader->has_keys && nulls[0]))
        return;

    Elements elements = open_array(reader, values[column], nulls[column]);
    IdList *list = reader_add_list(reader, values[0], elements.count);
    if (reader->items.type != INT4OID || elements.present || elements.count == 0) {
        for (int i = 0; i < elements.count; i++)
            list->ids[i] = next_item(&reader->items, &elements);
    } else if (!copy_int4s(reader, (const int32 *)elements.next, list)) {
        number_int4s(&reader->items, (const int32 *)elements.next, list);
    }
    MemoryContextReset(reader->call->scratch);
}

static void read_pair(void *context, const Datum *values, const bool *nulls)
{
    Reader *reader = context;

    if (reader_admits(reader, nulls[0]))
        partitions_add(reader->call->owner, &reader->partitions,
                       values_key(&reader->keys, values[0]),
                       nulls[1] ? NO_ID : values_add(&reader->items, values[1]), 0);
}

static void read_pairs(void *context, const Datum *firsts, const Datum *seconds, size_t count)
{
    Reader *reader = context;
    uint64_t keys[PAIRS_AT_ONCE];
    uint32_t ids[PAIRS_AT_ONCE];

    values_keys(&reader->keys, firsts, count, keys);
    values_add_all(&reader->items, seconds, count, ids);
    partitions_add_all(reader->call->owner, &reader->partitions, keys, ids, count);
    reader->call->record.rows_read += (int64)count;
    reader_note_values(reader, count);
}

static void read_event(void *context, const Datum *values, const bool *nulls)
{
    Reader *reader = context;

    if (reader_admits(reader, nulls[0] || nulls[1]))
        partitions_add(reader->call->owner, &reader->partitions,
                       values_key(&reader->keys, values[0]),
                       nulls[2] ? NO_ID : values_add(&reader->items, values[2]),
                       values_key(&reader->times, values[1]));
}

static void read_step(void *context, const Datum *values, const bool *nulls)
{
    Reader *reader = context;

    if (!reader_admits(reader, nulls[0] || nulls[1]))
        return;

    uint64_t key = values_key(&reader->keys, values[0]);
    uint64_t time = values_key(&reader->times, values[1]);
    Elements elements = open_array(reader, values[2], nulls[2]);
    for (int i = 0; i < Max(elements.count, 1); i++)
        partitions_add(reader->call->owner, &reader->partitions, key,
                       i < elements.count ? next_item(&reader->items, &elements) : NO_ID, time);
    MemoryContextReset(reader->call->scratch);
}

void reader_read(Reader *reader, Call *call, const Source *source, Roles roles)
{
    bool has_arrays = is_array_column(source, roles.item);
    bool has_times = roles.time != NO_COLUMN;
    int columns[3];
    int count = 0;

    reader_init(reader, call, source, roles.key, has_times);
    reader->has_times = has_times;
    if (reader->has_keys)
        columns[count++] = roles.key;
    if (has_times) {
        reader_init_values(reader, &reader->times, &source->columns[roles.time], false);
        columns[count++] = roles.time;
    }
    columns[count++] = roles.item;
    reader_init_values(reader, &reader->items, &source->columns[roles.item], has_arrays);

    Reading reading = {columns, count, .context = reader};
    reading.on_row =
        has_times ? (has_arrays ? read_step : read_event) : (has_arrays ? read_list : read_pair);
    if (!has_times && !has_arrays && reader->keys.by_value && reader->items.by_value)
        reading.on_pairs = read_pairs;
    reader_run(reader, source, reading);
}

static IdList *join_lists(Reader *reader, const IdList *numbers)
{
    size_t length = 0;

    for (uint32_t i = 0; i < numbers->length; i++)
        length += reader->lists.data[numbers->ids[i]]->length;
    if (length > MAX_GROUPS)
        job_fail(reader->call->owner, MINE_SIZE_LIMIT, "One id may have at most 2000000000 items.");

    IdList *joined = id_list_new(reader->call->owner, &reader->storage, length);
    uint32_t *ids = joined->ids;
    for (uint32_t i = 0; i < numbers->length; i++)
        ids = copy_ids(ids, reader->lists.data[numbers->ids[i]]->ids,
                       reader->lists.data[numbers->ids[i]]->length);
    job_tick(reader->call->owner, length);
    return joined;
}

static void look_up_lists(Reader *reader, Groups *groups, Finishing finishing)
{
    /* With no key repeated or wanted, the order of reading is better for the cache. */
    if (groups->count == reader->lists.count && !finishing.keeps_keys) {
        job_free(reader->call->owner, groups->values);
        groups->values = reader->lists.data;
        return;
    }
    for (size_t group = 0; group < groups->count; group++) {
        const IdList *numbers = groups->values[group];

        if (numbers->length > 1 && finishing.repeats == REFUSE_REPEATS)
            BAD_TYPE(finishing.repeat_hint, "id %s occurs in several rows",
                     values_key_text(&reader->keys, groups->keys[group]));
        groups->values[group] =
            numbers->length > 1 ? join_lists(reader, numbers) : reader->lists.data[numbers->ids[0]];
        job_tick(reader->call->owner, 10);
    }
}

Groups reader_finish(Reader *reader, Finishing finishing)
{
    Worker *owner = reader->call->owner;
    Groups groups = {reader->lists.count, reader->lists.data, NULL, NULL};

    if (reader->has_keys) {
        const uint32_t *lowest = values_merge(&reader->keys);

        if (lowest)
            partitions_rekey(owner, &reader->partitions, lowest);
        groups = group_rows(owner, &reader->partitions,
                            finishing.keeps_keys || finishing.repeats == REFUSE_REPEATS);
        if (reader->lists.count > 0)
            look_up_lists(reader, &groups, finishing);
    }

    if (reader->items.dictionary.count > 0)
        reader->lowest_items = values_merge(&reader->items);
    replace_ids(owner, groups.values, groups.count, reader->lowest_items);
    return groups;
}
