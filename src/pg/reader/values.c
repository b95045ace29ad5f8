/* A column's type, and the ways between a spelling's bytes, its Datum and its text. */
#include "pg/reader/values.h"

#include "utils/typcache.h"

#include "pg/common/errors.h"
#include "pg/reader/columns.h"

bool sorts_as_integer(Oid type)
{
    return is_integer_type(type) || type == DATEOID || type == TIMEOID || type == TIMESTAMPOID ||
           type == TIMESTAMPTZOID;
}

bool has_one_spelling(Oid type, Oid collation)
{
    if (type == TEXTOID || type == VARCHAROID)
        return get_collation_isdeterministic(collation);
    return sorts_as_integer(type) || type == UUIDOID || type == BOOLOID || type == BYTEAOID ||
           type == OIDOID || type_is_enum(type);
}

void values_init(Values *values, Workspace space, Oid type, Oid collation, const char *column)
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
        .space = space,
        .field = {NO_PLACE, type, entry->typlen, entry->typbyval, entry->typalign},
        .is_integer = sorts_as_integer(type),
        .has_one_spelling = has_one_spelling(type, collation),
        .order = {.ssup_cxt = space.context, .ssup_collation = collation},
    };
    if (!values->has_one_spelling && OidIsValid(entry->hash_proc)) {
        values->hash = MemoryContextAlloc(space.context, sizeof(FmgrInfo));
        fmgr_info_cxt(entry->hash_proc, values->hash, space.context);
    }
    PrepareSortSupportFromOrderingOp(entry->lt_opr, &values->order);
    text_writer_init(&values->writer, type, space.context);
}

bool values_have_one_text(const Values *values)
{
    return has_one_spelling(values->field.type == BPCHAROID ? TEXTOID : values->field.type,
                            values->order.ssup_collation);
}

void values_bind(Values *values, const Dictionary *dictionary)
{
    job_free(values->space.owner, values->datums);
    values->datums = NULL;
    values->first = NULL_ID + 1;
    values->end = dictionary->count;
    values->dictionary = dictionary;
    values->words = values->field.by_value ? dictionary->words.data : NULL;
    values->strings = dictionary->strings.data;
}

void values_bind_keys(Values *values, const StoredBytes *const *keys, size_t count)
{
    Worker *owner = values->space.owner;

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

Bytes reference_bytes(const Values *values, Datum value)
{
    if (values->field.length > 0)
        return (Bytes){DatumGetPointer(value), values->field.length};

    return varlena_bytes(PG_DETOAST_DATUM_PACKED(value));
}

Bytes values_key(const Values *values, Datum value, uint64_t *word)
{
    *word = htole64(value);
    return values->field.by_value ? (Bytes){(const char *)word, values->field.length}
                                  : reference_bytes(values, value);
}

uint32_t values_add(const Values *values, Dictionary *dictionary, Datum value)
{
    Worker *owner = values->space.owner;

    if (values->field.by_value)
        return dictionary_add_word(owner, dictionary, sign_extended(value, values->field.length));

    Bytes bytes = reference_bytes(values, value);
    return dictionary_add_string(owner, dictionary, bytes.data, bytes.size);
}

Datum values_datum(Values *values, uint32_t id)
{
    Worker *owner = values->space.owner;

    assert(id >= values->first && id < values->end);
    if (values->words)
        return (Datum)values->words[id];

    const StoredBytes *string = values->strings[id];
    if (values->field.by_value)
        return word_of_bytes(stored_bytes(string), values->field.length);
    if (values->field.length > 0)
        return PointerGetDatum(string->bytes);
    /*
     * The dictionary stores bare bytes. A value of variable length gets its header when it is first
     * needed.
     */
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

const char *datum_text(Values *values, Datum value)
{
    MemoryContext caller = MemoryContextSwitchTo(values->space.scratch);
    const char *text =
        values->names ? values->names[value - 1] : value_text(&values->writer, value);

    MemoryContextSwitchTo(caller);
    job_tick(values->space.owner, 200);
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

/* A list without an id is named by its position, counted from 1. */
const char *position_text(Workspace space, uint64_t index)
{
    char *text = MemoryContextAlloc(space.scratch, MAXINT8LEN + 1);

    pg_lltoa((int64)index + 1, text);
    job_tick(space.owner, 50);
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
