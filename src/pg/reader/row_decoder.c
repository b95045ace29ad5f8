/* The inner loop of reading. A row of one known item costs no call. */
#include "pg/reader/decoding.h"

#include <math.h>

#include "access/detoast.h"

#include "pg/common/numerics.h"

DatasetFormat format_of_rows(const RowLayout *layout)
{
    DatasetFormat format = {layout->fields[KEY_FIELD].place != NO_PLACE,
                            FIRST_ATTRIBUTE + attribute_count(layout)};

    for (int i = 0; i < format.column_count; i++) {
        const Field *field = &layout->fields[ITEM_FIELD + i];

        format.roles[i] = field->role;
        if (field->use != AS_ID)
            format.codings[i] = CODING_RAW;
        else
            format.codings[i] = field->by_value ? CODING_WORDS : CODING_BYTES;
    }
    if (layout->shape >= CELL_ARRAY)
        format.codings[ITEM_COLUMN] = CODING_WORDS;
    if (layout->shape >= CELL_ARRAY && layout->keeps_cells) {
        format.roles[format.column_count] = ROLE_CELL;
        format.codings[format.column_count++] = CODING_RAW;
    }
    return format;
}

void decoder_init(RowDecoder *decoder, Worker *worker, const RowLayout *layout,
                  Dictionary *dictionaries)
{
    *decoder = (RowDecoder){
        .layout = layout,
        .worker = worker,
        .scratch =
            AllocSetContextCreate(CurrentMemoryContext, "pg_mine row", ALLOCSET_DEFAULT_SIZES),
        .dictionaries = dictionaries,
        .attributes = NEW(worker, uint64_t, (size_t)STRINGS_AT_ONCE * attribute_count(layout)),
    };
    decoder->has_word_pairs = layout->shape == ONE_ITEM && attribute_count(layout) == 0 &&
                              layout->fields[KEY_FIELD].by_value &&
                              layout->fields[ITEM_FIELD].by_value;
    for (int i = 0; i < layout->field_count; i++)
        decoder->needed_columns = Max(decoder->needed_columns, layout->fields[i].place + 1);
}

static MemoryContext use_scratch(RowDecoder *decoder)
{
    decoder->has_used_scratch = true;
    return MemoryContextSwitchTo(decoder->scratch);
}

static inline void reset_scratch(RowDecoder *decoder)
{
    if (unlikely(decoder->has_used_scratch)) {
        MemoryContextReset(decoder->scratch);
        decoder->has_used_scratch = false;
    }
}

/*
 * A toasted value in plain form. The copy is the server's memory, so the limit is applied by hand.
 */
pg_noinline struct varlena *detoast_field(RowDecoder *decoder, Datum value)
{
    if (toast_raw_datum_size(value) > job_room(decoder->worker))
        job_fail(decoder->worker, MINE_MEMORY_LIMIT, NULL);

    MemoryContext caller = use_scratch(decoder);
    struct varlena *flat = PG_DETOAST_DATUM(value);
    MemoryContextSwitchTo(caller);
    return flat;
}

/* `word` is room for the bytes of a key that is passed by value. */
ALWAYS_INLINE Bytes key_of(RowDecoder *decoder, const Field *field, Datum value, uint64_t *word)
{
    return field->by_value ? word_bytes(value, field->length, word)
                           : bytes_of(decoder, field, value);
}

double cell_number(Oid type, Datum value)
{
    switch (type) {
    case BOOLOID:
        return DatumGetBool(value);
    case INT2OID:
        return DatumGetInt16(value);
    case INT4OID:
        return DatumGetInt32(value);
    case INT8OID:
        return (double)DatumGetInt64(value);
    case FLOAT4OID:
        return DatumGetFloat4(value);
    case FLOAT8OID:
        return DatumGetFloat8(value);
    default:
        return numeric_as_double(value);
    }
}

double number_of(RowDecoder *decoder, const Field *field, Datum value)
{
    if (field->by_value)
        return cell_number(field->type, value);

    MemoryContext caller = use_scratch(decoder);
    double number = cell_number(field->type, value);
    MemoryContextSwitchTo(caller);
    job_tick(decoder->worker, 200);
    return number;
}

static inline uint64_t *attributes_of(const RowDecoder *decoder, size_t waiting_row)
{
    return decoder->attributes + waiting_row * attribute_count(decoder->layout);
}

/*
 * A key that sorts as the integer does, with NULL last. All 64-bit values and NULL are one too many
 * for a key, so one value is given up, and those above it move down to make room.
 */
static inline uint64_t tie_key(const Field *field, Datum value, bool is_null)
{
    int64 number = (int64)sign_extended(value, field->length);

    if (is_null)
        return UINT64_MAX;
    if (unlikely(number == UNUSABLE_TIE))
        FAIL(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "Cast the column to numeric.",
             "order_col cannot hold the bigint " INT64_FORMAT, number);
    return integer_key((uint64_t)number) - (number > UNUSABLE_TIE);
}

ALWAYS_INLINE uint64_t number_for(RowDecoder *decoder, const Field *field, Dictionary *dictionary,
                                  Datum value, bool is_null)
{
    if (field->use == AS_INTEGER)
        return field->is_required ? integer_key(sign_extended(value, field->length))
                                  : tie_key(field, value, is_null);
    if (field->use == AS_NUMBER)
        return load_word(&(double){is_null ? NAN : number_of(decoder, field, value)});
    return is_null ? NULL_ID : id_of(decoder, field, dictionary, value);
}

uint64_t attribute_number(RowDecoder *decoder, const Field *field, Dictionary *dictionary,
                          Datum value, bool is_null)
{
    reset_scratch(decoder);
    return number_for(decoder, field, dictionary, value, is_null);
}

/* Fills the current row's attributes. Returns false if the row lacks a required one. */
static bool decode_attributes(RowDecoder *decoder, const Datum *values, const bool *nulls)
{
    const Field *fields = decoder->layout->fields + FIRST_OTHER_FIELD;
    int count = attribute_count(decoder->layout);
    uint64_t *attributes = attributes_of(decoder, decoder->waiting.count);

    for (int i = 0; i < count; i++)
        if (nulls[fields[i].place] && fields[i].is_required)
            return false;
    for (int i = 0; i < count; i++)
        attributes[i] = number_for(decoder, &fields[i], &decoder->dictionaries[FIRST_ATTRIBUTE + i],
                                   values[fields[i].place], nulls[fields[i].place]);
    return true;
}

/* Looks up the items of all waiting rows together, and packs those rows. */
static void pack_waiting_rows(RowDecoder *decoder)
{
    WaitingRows *waiting = &decoder->waiting;
    uint32_t ids[STRINGS_AT_ONCE];

    dictionary_add_strings(decoder->worker, decoder->dictionaries, waiting->items, waiting->count,
                           ids);
    for (size_t i = 0; i < waiting->count; i++)
        packer_add_entry(&decoder->packer, waiting->keys[i], ids[i], attributes_of(decoder, i));
    waiting->count = waiting->used = 0;
}

static inline Bytes keep_waiting(WaitingRows *waiting, Bytes bytes)
{
    char *copy = waiting->bytes + waiting->used;

    copy_bytes(copy, bytes.data, bytes.size);
    waiting->used += bytes.size;
    return (Bytes){copy, bytes.size};
}

/* The order of a key's rows means nothing, so one that does not wait may pass those that do. */
ALWAYS_INLINE void decode_item(RowDecoder *decoder, Bytes key, Datum value, bool is_null)
{
    const Field *field = &decoder->layout->fields[ITEM_FIELD];
    WaitingRows *waiting = &decoder->waiting;
    uint32_t id = NULL_ID;

    if (!is_null && (field->by_value || dictionary_is_small(decoder->dictionaries))) {
        id = id_of(decoder, field, decoder->dictionaries, value);
    } else if (!is_null) {
        Bytes item = bytes_of(decoder, field, value);

        if (likely(key.size + item.size <= WAITING_BYTES / 2)) {
            waiting->keys[waiting->count] = keep_waiting(waiting, key);
            waiting->items[waiting->count] = keep_waiting(waiting, item);
            if (++waiting->count == STRINGS_AT_ONCE || waiting->used > WAITING_BYTES / 2)
                pack_waiting_rows(decoder);
            return;
        }
        id = dictionary_add_string(decoder->worker, decoder->dictionaries, item.data, item.size);
    }
    packer_add_entry(&decoder->packer, key, id, attributes_of(decoder, waiting->count));
}

void decoder_finish(RowDecoder *decoder)
{
    if (decoder->layout->shape == WIDE_ROW) {
        table_writer_finish(&decoder->table);
        return;
    }
    pack_waiting_rows(decoder);
    packer_finish(&decoder->packer);
}

/* Skips the row, or packs it according to its shape. */
static pg_noinline void decode_any_row(RowDecoder *decoder, const Datum *values, const bool *nulls)
{
    const RowLayout *layout = decoder->layout;
    const Field *key_field = &layout->fields[KEY_FIELD];
    const Field *item = &layout->fields[ITEM_FIELD];
    bool has_key = key_field->place != NO_PLACE;
    uint64_t word;

    reset_scratch(decoder);
    if (layout->shape == WIDE_ROW) {
        decode_wide_row(decoder, values, nulls);
        return;
    }
    if (unlikely((has_key && nulls[key_field->place]) ||
                 (item->is_required && nulls[item->place])) ||
        (layout->field_count > FIRST_OTHER_FIELD && !decode_attributes(decoder, values, nulls))) {
        decoder->counts.skipped++;
        return;
    }

    Bytes key = has_key ? key_of(decoder, key_field, values[key_field->place], &word) : NO_KEY;
    if (has_key)
        decoder->last_key = values[key_field->place];
    if (layout->shape == ONE_ITEM)
        decode_item(decoder, key, values[item->place], nulls[item->place]);
    else if (layout->shape == ITEM_ARRAY)
        decode_item_array(decoder, key, values[item->place], nulls[item->place]);
    else
        decode_row_of_cells(decoder, key, values, nulls);
}

/*
 * Returns false, having done nothing, unless the row has a known item and continues the last run.
 */
ALWAYS_INLINE bool extend_with_word_pair(RowDecoder *decoder, const Datum *values,
                                         const bool *nulls)
{
    int key_place = decoder->layout->fields[KEY_FIELD].place;
    int item_place = decoder->layout->fields[ITEM_FIELD].place;
    const Dictionary *items = decoder->dictionaries;
    Datum item = values[item_place];

    if (nulls[key_place] || nulls[item_place] || values[key_place] != decoder->last_key ||
        item >= items->small_limit || items->small_ids[item] == NO_ID ||
        !packer_can_extend(&decoder->packer, items->small_ids[item]))
        return false;
    packer_extend(&decoder->packer, items->small_ids[item], NULL);
    return true;
}

void decode_row(RowDecoder *decoder, TupleTableSlot *slot)
{
    slot_getsomeattrs(slot, decoder->needed_columns);
    decoder->counts.rows++;
    if (!decoder->has_word_pairs ||
        !extend_with_word_pair(decoder, slot->tts_values, slot->tts_isnull))
        decode_any_row(decoder, slot->tts_values, slot->tts_isnull);
}
