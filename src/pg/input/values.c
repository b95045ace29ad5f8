/* Equal spellings are found by the type's hash function, so that only collisions need comparing. */
#include "pg/input/values.h"

#include "utils/typcache.h"

#include "pg/common/errors.h"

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
    TypeCacheEntry *entry =
        lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC);

    if (!OidIsValid(entry->lt_opr) || entry->typlen < -1)
        BAD_TYPE(type == JSONOID ? "Split a JSON array into its items with "
                                   "json_array_elements_text, or cast the column to text."
                                 : "Cast the column to a type that ORDER BY accepts, such as text.",
                 "column \"%s\" has type %s, which cannot be sorted", column, format_type_be(type));
    if (!OidIsValid(collation) && OidIsValid(entry->typcollation))
        BAD_TYPE("Give the column a COLLATE clause.", "column \"%s\" has no definite collation",
                 column);
    *values = (Values){
        .call = call,
        .field = {NO_PLACE, type, entry->typlen, entry->typbyval, entry->typalign},
        .is_integer = sorts_as_integer(type),
        .has_one_spelling = has_one_spelling(type, collation),
        .order = {.ssup_cxt = call->context, .ssup_collation = collation},
    };
    if (!values->has_one_spelling && OidIsValid(entry->hash_proc)) {
        values->hash = MemoryContextAlloc(call->context, sizeof(FmgrInfo));
        fmgr_info_cxt(entry->hash_proc, values->hash, call->context);
    }
    PrepareSortSupportFromOrderingOp(entry->lt_opr, &values->order);
    text_writer_init(&values->writer, type, call->context);
}

void values_bind(Values *values, const Dictionary *dictionary)
{
    job_free(values->call->owner, values->datums);
    values->datums = NULL;
    values->first = NULL_ID + 1;
    values->end = dictionary->count;
    values->dictionary = dictionary;
    values->words = values->field.by_value ? dictionary->words.data : NULL;
    values->strings = dictionary->strings.data;
}

void values_bind_keys(Values *values, const StoredBytes *const *keys, size_t count)
{
    Worker *owner = values->call->owner;

    job_free(owner, values->datums);
    job_free(owner, values->by_hash);
    job_free(owner, values->next_equal);
    arena_free(owner, &values->storage);
    values->datums = NULL;
    values->by_hash = NULL;
    values->next_equal = NULL;
    values->end = (uint32_t)count;
    values->strings = keys;
}

/*
 * The bytes of a value that is passed by reference. A toasted one is copied to the current context.
 */
static Bytes reference_bytes(const Values *values, Datum value)
{
    if (values->field.length > 0)
        return (Bytes){DatumGetPointer(value), values->field.length};

    const struct varlena *flat = PG_DETOAST_DATUM_PACKED(value);
    return (Bytes){VARDATA_ANY(flat), VARSIZE_ANY_EXHDR(flat)};
}

Bytes values_key(const Values *values, Datum value, uint64_t *word)
{
    *word = htole64(value);
    return values->field.by_value ? (Bytes){(const char *)word, values->field.length}
                                  : reference_bytes(values, value);
}

uint32_t values_add(const Values *values, Dictionary *dictionary, Datum value)
{
    Worker *owner = values->call->owner;

    if (values->field.by_value)
        return dictionary_add_word(owner, dictionary, sign_extended(value, values->field.length));

    Bytes bytes = reference_bytes(values, value);
    return dictionary_add_string(owner, dictionary, bytes.data, bytes.size);
}

Datum values_datum(Values *values, uint32_t id)
{
    Worker *owner = values->call->owner;

    assert(id >= values->first && id < values->end);
    if (values->words)
        return (Datum)values->words[id];

    const StoredBytes *string = values->strings[id];
    if (values->field.by_value)
        return datum_of_key(string, values->field.length);
    if (values->field.length > 0)
        return PointerGetDatum(string->bytes);
    if (!values->datums)
        values->datums = NEW_ZEROED(owner, Datum, values->end);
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
        keyed[i] = (Keyed){integer_key(values_datum(values, ids[i])), ids[i]};
    sort_keyed(owner, keyed, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = keyed[i].value;
    job_free(owner, keyed);
}

static uint64_t hash_of(Values *values, Datum value)
{
    if (!values->hash)
        return 0;
    return DatumGetUInt32(FunctionCall1Coll(values->hash, values->order.ssup_collation, value));
}

static int compare_keyed_values(const void *a, const void *b, void *values)
{
    return compare_values(&((const Keyed *)a)->value, &((const Keyed *)b)->value, values);
}

/* Orders the ids so that equal values are neighbours. */
static void sort_by_hash(Values *values)
{
    Call *call = values->call;
    size_t count = values->end - values->first;
    Keyed *sorted = NEW(call->owner, Keyed, count);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);

    for (uint32_t id = values->first; id < values->end; id++) {
        sorted[id - values->first] = (Keyed){hash_of(values, values_datum(values, id)), id};
        MemoryContextReset(call->scratch);
        job_tick(call->owner, 50);
    }
    MemoryContextSwitchTo(caller);
    sort_keyed(call->owner, sorted, count);
    for (size_t begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && sorted[end].key == sorted[begin].key)
            end++;
        if (end - begin > 1)
            qsort_interruptible(sorted + begin, end - begin, sizeof *sorted, compare_keyed_values,
                                values);
    }
    values->by_hash = sorted;
}

/* Chains the equal spellings from `begin` to `end` of by_hash, which then has the lowest first. */
static void chain_spellings(Values *values, size_t begin, size_t end, uint32_t *lowest)
{
    Keyed *sorted = values->by_hash;

    for (size_t i = begin + 1; i < end; i++) {
        if (sorted[i].value < sorted[begin].value) {
            Keyed lower = sorted[i];

            sorted[i] = sorted[begin];
            sorted[begin] = lower;
        }
    }
    for (size_t i = begin; i < end; i++) {
        lowest[sorted[i].value] = sorted[begin].value;
        values->next_equal[sorted[i].value] = i + 1 < end ? sorted[i + 1].value : NO_ID;
    }
}

const uint32_t *values_merge(Values *values)
{
    Worker *owner = values->call->owner;
    size_t count = values->end - values->first;
    bool has_merged = false;

    if (values->has_one_spelling)
        return NULL;
    job_free(owner, values->by_hash);
    job_free(owner, values->next_equal);
    sort_by_hash(values);

    const Keyed *sorted = values->by_hash;
    uint32_t *lowest = NEW_ZEROED(owner, uint32_t, values->end);
    values->next_equal = NEW(owner, uint32_t, values->end);
    for (size_t begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && sorted[end].key == sorted[begin].key &&
               compare_keyed_values(&sorted[begin], &sorted[end], values) == 0)
            end++;
        chain_spellings(values, begin, end, lowest);
        has_merged |= end - begin > 1;
        job_tick(owner, 20 * (end - begin));
    }
    if (has_merged)
        return lowest;
    job_free(owner, lowest);
    return NULL;
}

const uint32_t *values_rank(Values *values)
{
    Worker *owner = values->call->owner;
    const uint32_t *lowest = values_merge(values);
    uint32_t *rank_of_id = NEW(owner, uint32_t, values->end);
    uint32_t *ids = NEW(owner, uint32_t, values->end);
    uint32_t count = 0;

    for (uint32_t id = values->first; id < values->end; id++)
        if (!lowest || lowest[id] == id)
            ids[count++] = id;
    values_sort(values, ids, count);
    for (uint32_t rank = 0; rank < count; rank++)
        rank_of_id[ids[rank]] = rank;
    for (uint32_t id = values->first; lowest && id < values->end; id++)
        rank_of_id[id] = rank_of_id[lowest[id]];
    rank_of_id[NULL_ID] = count;
    values->by_rank = (IdSpan){ids, count};
    return rank_of_id;
}

uint32_t values_find(Values *values, Datum value)
{
    if (values->has_one_spelling && values->field.by_value)
        return dictionary_find_word(values->dictionary, sign_extended(value, values->field.length));
    if (values->has_one_spelling) {
        Bytes bytes = reference_bytes(values, value);

        return dictionary_find_string(values->dictionary, bytes.data, bytes.size);
    }

    uint64_t hash = hash_of(values, value);
    uint32_t found = NO_ID;
    for (size_t low = 0, high = values->end - values->first; low < high;) {
        size_t middle = low + (high - low) / 2;
        Keyed other = values->by_hash[middle];
        int order = other.key != hash ? (other.key < hash ? -1 : 1)
                                      : ApplySortComparator(values_datum(values, other.value),
                                                            false, value, false, &values->order);

        found = order == 0 ? other.value : found;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return found;
}

const char *datum_text(Values *values, Datum value)
{
    MemoryContext caller = MemoryContextSwitchTo(values->call->scratch);
    const char *text =
        values->names ? values->names[value - 1] : value_text(&values->writer, value);

    MemoryContextSwitchTo(caller);
    job_tick(values->call->owner, 200);
    return text;
}

uint32_t values_best_spelling(Values *values, uint32_t id)
{
    uint32_t best = id;

    while (values->next_equal && (id = values->next_equal[id]) != NO_ID)
        if (strcmp(datum_text(values, values_datum(values, id)),
                   datum_text(values, values_datum(values, best))) < 0)
            best = id;
    return best;
}

const char *values_text(Values *values, uint32_t id)
{
    return datum_text(values, values_datum(values, values_best_spelling(values, id)));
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

    getTypeInputInfo(values->field.type, &input, &parameter);
    error_context_stack = &callback;
    Datum value = OidInputFunctionCall(input, (char *)text, parameter, -1);
    error_context_stack = callback.previous;
    return value;
}
