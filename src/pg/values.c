/* Dictionaries of typed values, with the type's own order and text. */
#include "pg/values.h"

#include "access/detoast.h"
#include "utils/typcache.h"

#include "base/sort.h"
#include "pg/errors.h"

static bool sorts_as_integer(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID || type == DATEOID ||
           type == TIMEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static bool has_one_spelling(Oid type, Oid collation)
{
    if (type == TEXTOID || type == VARCHAROID)
        return get_collation_isdeterministic(collation);
    return sorts_as_integer(type) || type == UUIDOID || type == BOOLOID || type == BYTEAOID ||
           type == OIDOID || type_is_enum(type);
}

void values_init(Values *values, Call *call, Oid type, Oid collation, const char *column)
{
    const TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_LT_OPR);

    if (!OidIsValid(entry->lt_opr) || entry->typlen < -1)
        BAD_TYPE("Cast the column to a type that ORDER BY accepts, such as text.",
                 "column \"%s\" has type %s, which cannot be sorted", column, format_type_be(type));
    if (!OidIsValid(collation) && OidIsValid(entry->typcollation))
        BAD_TYPE("Give the column a COLLATE clause.", "column \"%s\" has no definite collation",
                 column);
    *values = (Values){
        .call = call,
        .type = type,
        .length = entry->typlen,
        .by_value = entry->typbyval,
        .alignment = entry->typalign,
        .is_integer = sorts_as_integer(type),
        .has_one_spelling = has_one_spelling(type, collation),
        .order = {.ssup_cxt = call->context, .ssup_collation = collation},
    };
    PrepareSortSupportFromOrderingOp(entry->lt_opr, &values->order);
    text_writer_init(&values->writer, type, call->context);
}

struct varlena *flatten_value(Call *call, Datum value)
{
    struct varlena *stored = (struct varlena *)DatumGetPointer(value);

    if (!VARATT_IS_EXTENDED(stored))
        return stored;
    /* The copy is the server's memory, so the limit is applied to it by hand. */
    if (!VARATT_IS_SHORT(stored) || VARATT_IS_EXTERNAL(stored))
        if (toast_raw_datum_size(value) > job_room(call->owner))
            job_fail(call->owner, MINE_MEMORY_LIMIT, NULL);

    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    struct varlena *flat = pg_detoast_datum(stored);
    MemoryContextSwitchTo(caller);
    return flat;
}

uint32_t values_add_reference(Values *values, Datum value)
{
    Worker *owner = values->call->owner;
    struct varlena *stored = (struct varlena *)DatumGetPointer(value);

    if (values->length > 0)
        return dictionary_add_string(owner, &values->dictionary, stored, values->length);
    if (!VARATT_IS_EXTERNAL(stored) && !VARATT_IS_COMPRESSED(stored))
        return dictionary_add_string(owner, &values->dictionary, VARDATA_ANY(stored),
                                     VARSIZE_ANY_EXHDR(stored));

    struct varlena *flat = flatten_value(values->call, value);
    uint32_t id =
        dictionary_add_string(owner, &values->dictionary, VARDATA(flat), VARSIZE(flat) - VARHDRSZ);
    pfree(flat);
    return id;
}

/* These two keep what they need in locals, or every store would force it to be read again. */
void values_add_all(Values *values, const Datum *datums, size_t count, uint32_t *ids)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t *small_ids = values->dictionary.small_ids;
        size_t limit = values->dictionary.small_limit;

        while (i < count && datums[i] < limit && (ids[i] = small_ids[datums[i]]) != NO_ID)
            i++;
        if (i < count)
            ids[i] = values_add(values, datums[i]);
    }
}

void values_keys(Values *values, const Datum *datums, size_t count, uint64_t *keys)
{
    uint64_t origin = key_origin(values);
    int length = values->length;

    if (values->is_integer)
        for (size_t i = 0; i < count; i++)
            keys[i] = sign_extended(datums[i], length) - origin;
    else
        for (size_t i = 0; i < count; i++)
            keys[i] = values_add(values, datums[i]);
}

Datum values_datum(Values *values, uint32_t id)
{
    Worker *owner = values->call->owner;

    if (values->by_value)
        return (Datum)values->dictionary.words.data[id];

    const DictionaryString *string = values->dictionary.strings.data[id];
    if (values->length > 0)
        return PointerGetDatum(string->bytes);
    if (!values->datums)
        values->datums = NEW_ZEROED(owner, Datum, values->dictionary.count);
    if (!values->datums[id]) {
        char *value = arena_push(owner, &values->storage, VARHDRSZ + string->size);

        SET_VARSIZE(value, VARHDRSZ + string->size);
        memcpy(value + VARHDRSZ, string->bytes, string->size);
        values->datums[id] = PointerGetDatum(value);
    }
    return values->datums[id];
}

static int compare_values(const void *a, const void *b, void *context)
{
    Values *values = context;

    return ApplySortComparator(values_datum(values, *(const uint32_t *)a), false,
                               values_datum(values, *(const uint32_t *)b), false, &values->order);
}

void values_sort(Values *values, uint32_t *ids, size_t count)
{
    Worker *owner = values->call->owner;

    if (!values->is_integer) {
        qsort_interruptible(ids, count, sizeof *ids, compare_values, values);
        return;
    }

    Keyed *keyed = NEW(owner, Keyed, count);
    for (size_t i = 0; i < count; i++)
        keyed[i] = (Keyed){values->dictionary.words.data[ids[i]] - key_origin(values), ids[i]};
    sort_keyed(owner, keyed, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = keyed[i].value;
    job_free(owner, keyed);
}

const uint32_t *values_merge(Values *values)
{
    Worker *owner = values->call->owner;
    uint32_t count = values->dictionary.count;

    if (values->has_one_spelling)
        return NULL;

    uint32_t *sorted = NEW(owner, uint32_t, count);
    uint32_t *lowest = NEW(owner, uint32_t, count);
    bool has_merged = false;
    first_combination(sorted, count);
    values_sort(values, sorted, count);
    values->next_equal = new_id_map(owner, count);
    for (uint32_t begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && compare_values(&sorted[begin], &sorted[end], values) == 0)
            end++;
        sort_ids(owner, sorted + begin, end - begin);
        for (uint32_t i = begin; i < end; i++) {
            lowest[sorted[i]] = sorted[begin];
            values->next_equal[sorted[i]] = i + 1 < end ? sorted[i + 1] : NO_ID;
        }
        has_merged |= end - begin > 1;
        job_tick(owner, 100);
    }
    job_free(owner, sorted);
    if (has_merged)
        return lowest;
    job_free(owner, lowest);
    return NULL;
}

static const char *output_text(Values *values, Datum value)
{
    MemoryContext caller = MemoryContextSwitchTo(values->call->scratch);
    const char *text = value_text(&values->writer, value);

    MemoryContextSwitchTo(caller);
    job_tick(values->call->owner, 200);
    return text;
}

const char *values_text(Values *values, uint32_t id)
{
    const char *smallest = output_text(values, values_datum(values, id));
    uint32_t end = values->own_count > id ? values->own_count : NO_ID;

    while (values->next_equal && (id = values->next_equal[id]) < end) {
        const char *text = output_text(values, values_datum(values, id));

        if (strcmp(text, smallest) < 0)
            smallest = text;
    }
    return smallest;
}

const char *values_key_text(Values *values, uint64_t key)
{
    return values->is_integer ? output_text(values, (Datum)(key + key_origin(values)))
                              : values_text(values, (uint32_t)key);
}

const char *position_text(Call *call, uint64_t index)
{
    char *text = MemoryContextAlloc(call->scratch, MAXINT8LEN + 1);

    pg_lltoa((int64)index + 1, text);
    job_tick(call->owner, 50);
    return text;
}

static void explain_parsing(void *text)
{
    errcontext("while reading \"%s\" as an item", (const char *)text);
    errhint("An item argument must be a valid value of the item column's type.");
}

Datum values_parse(const Values *values, const char *text)
{
    ErrorContextCallback callback = {error_context_stack, explain_parsing, (void *)text};
    Oid input;
    Oid parameter;

    getTypeInputInfo(values->type, &input, &parameter);
    error_context_stack = &callback;
    Datum value = OidInputFunctionCall(input, (char *)text, parameter, -1);
    error_context_stack = callback.previous;
    return value;
}

uint32_t values_find(Values *values, IdSet sorted, Datum value)
{
    for (uint32_t low = 0, high = sorted.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        int order = ApplySortComparator(values_datum(values, sorted.ids[middle]), false, value,
                                        false, &values->order);

        if (order == 0)
            return middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NO_ID;
}
