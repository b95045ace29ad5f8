/* The inner loops of reading. Each shape of row has a path on which a known value costs no call. */
#include "pg/input/row_decoder.h"

#include <endian.h>
#include <math.h>

#include "access/detoast.h"
#include "utils/varbit.h"

#include "pg/common/errors.h"

/* A long array is numbered in pieces, so that a cancel is seen. */
#define ELEMENTS_BETWEEN_TICKS 4096

static int attribute_count(const RowLayout *layout)
{
    return layout->shape == CELL_COLUMNS ? 0 : layout->field_count - FIRST_OTHER_FIELD;
}

DatasetFormat format_of_rows(Worker *worker, const RowLayout *layout)
{
    int count = FIRST_ATTRIBUTE + attribute_count(layout);
    Coding *codings = NEW(worker, Coding, count);

    for (int i = 0; i < count; i++) {
        const Field *field = &layout->fields[ITEM_FIELD + i];

        codings[i] = field->use != AS_ID ? CODING_RAW
                     : field->by_value   ? CODING_WORDS
                                         : CODING_BYTES;
    }
    if (layout->shape >= CELL_ARRAY)
        codings[ITEM_COLUMN] = CODING_WORDS;
    return (DatasetFormat){layout->fields[KEY_FIELD].place != NO_PLACE, count, codings};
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

/*
 * A toasted value in plain form. The copy is the server's memory, so the limit is applied by hand.
 */
static pg_noinline struct varlena *detoast(RowDecoder *decoder, Datum value)
{
    if (toast_raw_datum_size(value) > job_room(decoder->worker))
        job_fail(decoder->worker, MINE_MEMORY_LIMIT, NULL);

    MemoryContext caller = use_scratch(decoder);
    struct varlena *flat = PG_DETOAST_DATUM(value);
    MemoryContextSwitchTo(caller);
    return flat;
}

/* Room for a value that has a header of one byte, once it has one of four. */
typedef union ShortValue {
    char bytes[VARHDRSZ + VARATT_SHORT_MAX];
    double alignment;
} ShortValue;

/* The value with a full header and its alignment, which short arrays in a table have lost. */
static inline struct varlena *flatten(RowDecoder *decoder, Datum value, ShortValue *room)
{
    struct varlena *stored = (struct varlena *)DatumGetPointer(value);

    if (!VARATT_IS_EXTENDED(stored))
        return stored;
    if (VARATT_IS_EXTERNAL(stored) || !VARATT_IS_SHORT(stored))
        return detoast(decoder, value);

    size_t size = VARSIZE_SHORT(stored) - VARHDRSZ_SHORT;
    SET_VARSIZE(room->bytes, VARHDRSZ + size);
    memcpy(room->bytes + VARHDRSZ, VARDATA_SHORT(stored), size);
    return (struct varlena *)room->bytes;
}

/* The bytes of a value that is passed by reference. */
ALWAYS_INLINE Bytes bytes_of(RowDecoder *decoder, const Field *field, Datum value)
{
    struct varlena *stored = (struct varlena *)DatumGetPointer(value);

    if (field->length > 0)
        return (Bytes){(const char *)stored, field->length};
    if (unlikely(VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored)))
        stored = detoast(decoder, value);
    return (Bytes){VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored)};
}

ALWAYS_INLINE uint32_t id_of(RowDecoder *decoder, const Field *field, Dictionary *dictionary,
                             Datum value)
{
    if (field->by_value)
        return dictionary_add_word(decoder->worker, dictionary,
                                   sign_extended(value, field->length));

    Bytes bytes = bytes_of(decoder, field, value);
    return dictionary_add_string(decoder->worker, dictionary, bytes.data, bytes.size);
}

/* `word` is room for the bytes of a key that is passed by value. */
ALWAYS_INLINE Bytes key_of(RowDecoder *decoder, const Field *field, Datum value, uint64_t *word)
{
    if (!field->by_value)
        return bytes_of(decoder, field, value);

    uint64_t bits = (uint64_t)value & UINT64_MAX >> (64 - 8 * field->length);
    *word = htole64(bits);
    return (Bytes){(const char *)word, sizeof bits - __builtin_clzll(bits | 1) / 8};
}

Datum datum_of_key(const StoredBytes *key, int length)
{
    uint64_t word = 0;

    memcpy(&word, key->bytes, key->size);
    return (Datum)sign_extended(le64toh(word), length);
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
        return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value));
    }
}

bool cell_is_one(double threshold, double number)
{
    if (!isnan(threshold))
        return number >= threshold;
    if (number != 0 && number != 1 && !isnan(number))
        BAD_ARGUMENT("Pass threshold; a cell is then 1 if it is at least that.",
                     "a cell is %g, not 0 or 1, and there is no threshold", number);
    return number == 1;
}

static double number_of(RowDecoder *decoder, const Field *field, Datum value)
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

/* Fills the current row's attributes. Returns false if the row lacks a required one. */
static bool decode_attributes(RowDecoder *decoder, const Datum *values, const bool *nulls)
{
    const Field *fields = decoder->layout->fields + FIRST_OTHER_FIELD;
    int count = attribute_count(decoder->layout);
    uint64_t *attributes = attributes_of(decoder, decoder->waiting.count);

    for (int i = 0; i < count; i++)
        if (nulls[fields[i].place] && fields[i].is_required)
            return false;
    for (int i = 0; i < count; i++) {
        const Field *field = &fields[i];
        Datum value = values[field->place];
        bool is_null = nulls[field->place];

        if (field->use == AS_INTEGER) {
            attributes[i] = is_null ? UINT64_MAX : integer_key(sign_extended(value, field->length));
        } else if (field->use == AS_NUMBER) {
            double number = is_null ? NAN : number_of(decoder, field, value);

            memcpy(&attributes[i], &number, sizeof number);
        } else {
            attributes[i] =
                is_null ? NULL_ID
                        : id_of(decoder, field, &decoder->dictionaries[FIRST_ATTRIBUTE + i], value);
        }
    }
    return true;
}

/*
 * Numbers integers that lie end to end. Locals hold the index, which stores would force to reload.
 */
ALWAYS_INLINE void number_integers(RowDecoder *decoder, const char *data, int length, size_t count,
                                   uint32_t *ids)
{
    Dictionary *dictionary = &decoder->dictionaries[ITEM_COLUMN];

    for (size_t i = 0; i < count; i++) {
        const uint32_t *small_ids = dictionary->small_ids;
        size_t limit = dictionary->small_limit;
        uint64_t word = 0;

        for (; i < count; i++) {
            word = sign_extended(load_field(data + i * length, length), length);
            if (word >= limit || (ids[i] = small_ids[word]) == NO_ID)
                break;
        }
        if (i < count)
            ids[i] = dictionary_add_word(decoder->worker, dictionary, word);
    }
}

/* Numbers text, or any other values that have a header and are aligned like an int. */
static void number_strings(RowDecoder *decoder, Elements *elements, size_t count, uint32_t *ids)
{
    Dictionary *dictionary = &decoder->dictionaries[ITEM_COLUMN];
    const char *at = elements->next;

    for (size_t done = 0; done < count; done += STRINGS_AT_ONCE) {
        size_t group = Min(count - done, STRINGS_AT_ONCE);
        Bytes strings[STRINGS_AT_ONCE];

        for (size_t i = 0; i < group; i++) {
            strings[i] = (Bytes){VARDATA_ANY(at), VARSIZE_ANY_EXHDR(at)};
            at = (const char *)INTALIGN(strings[i].data + strings[i].size);
        }
        dictionary_add_strings(decoder->worker, dictionary, strings, group, ids + done);
    }
    elements->next = at;
}

/* Numbers an array's next elements, by a loop of its own for each common type. */
static void number_elements(RowDecoder *decoder, Elements *elements, size_t count, uint32_t *ids)
{
    const Field *field = &decoder->layout->fields[ITEM_FIELD];
    bool is_plain = !elements->present;
    Datum value;

    if (is_plain && field->type == INT4OID) {
        number_integers(decoder, elements->next, sizeof(int32), count, ids);
        elements->next += count * sizeof(int32);
    } else if (is_plain && field->type == INT8OID) {
        number_integers(decoder, elements->next, sizeof(int64), count, ids);
        elements->next += count * sizeof(int64);
    } else if (is_plain && field->length < 0 && field->alignment == TYPALIGN_INT) {
        number_strings(decoder, elements, count, ids);
    } else {
        for (size_t i = 0; i < count; i++)
            ids[i] =
                next_element(elements, field->length, field->by_value, field->alignment, &value)
                    ? id_of(decoder, field, &decoder->dictionaries[ITEM_COLUMN], value)
                    : NULL_ID;
    }
    job_tick(decoder->worker, 10 * count);
}

/*
 * A page's tuples lie at falling addresses, which the processor's own prefetching does not follow.
 */
static inline void prefetch_next_arrays(Datum value)
{
    size_t size = Min(VARSIZE_ANY(DatumGetPointer(value)), BLCKSZ / 4) + CACHE_LINE;

    for (size_t behind = size; behind < 2 * size; behind += CACHE_LINE)
        __builtin_prefetch(DatumGetPointer(value - behind));
}

static void decode_item_array(RowDecoder *decoder, Bytes key, Datum value, bool is_null)
{
    ShortValue room;
    Elements elements = {0};

    if (!is_null) {
        prefetch_next_arrays(value);

        ArrayType *array = (ArrayType *)flatten(decoder, value, &room);
        decoder->counts.has_nested_arrays |= ARR_NDIM(array) > 1;
        elements = elements_of(array);
    }

    size_t count = elements.count;
    uint32_t *ids = VECTOR_RESERVE(decoder->worker, &decoder->ids, count);

    for (size_t done = 0; done < count; done += ELEMENTS_BETWEEN_TICKS)
        number_elements(decoder, &elements, Min(count - done, ELEMENTS_BETWEEN_TICKS), ids + done);

    /* A step without items still has a time, which needs an entry. */
    if (count == 0 && attribute_count(decoder->layout) > 0)
        ids[count++] = NULL_ID;
    packer_add_list(&decoder->packer, key, (IdSpan){ids, (uint32_t)count}, decoder->attributes);
}

void add_row_counts(RowCounts *total, RowCounts more)
{
    if (more.width > 0 && total->width > 0 && more.width != total->width)
        BAD_TYPE("Give all rows the same number of cells, with NULL for missing ones.",
                 "the rows are ragged: one has %u cells and another %u", total->width, more.width);
    *total = (RowCounts){total->rows + more.rows, total->skipped + more.skipped,
                         Max(total->width, more.width),
                         total->has_nested_arrays || more.has_nested_arrays};
}

static void begin_ones(RowDecoder *decoder, uint32_t width)
{
    add_row_counts(&decoder->counts, (RowCounts){.width = width});
    VECTOR_RESERVE(decoder->worker, &decoder->ids, width);
    decoder->ids.count = 0;
    job_tick(decoder->worker, 5 * (size_t)width);
}

/* Positions count from 1. */
static inline void add_cell(RowDecoder *decoder, uint32_t index, double number)
{
    decoder->ids.data[decoder->ids.count] = index + 1;
    decoder->ids.count += cell_is_one(decoder->layout->threshold, number);
}

static void end_ones(RowDecoder *decoder, Bytes key)
{
    IdVector *ones = &decoder->ids;

    number_integers(decoder, (const char *)ones->data, sizeof(int32), ones->count, ones->data);
    packer_add_list(&decoder->packer, key, (IdSpan){ones->data, (uint32_t)ones->count}, NULL);
}

void decode_cells(RowDecoder *decoder, Bytes key, Elements *cells, uint32_t width)
{
    const Field *field = &decoder->layout->fields[ITEM_FIELD];
    Datum value;

    begin_ones(decoder, width);
    for (uint32_t i = 0; i < width; i++)
        if (next_element(cells, field->length, field->by_value, field->alignment, &value))
            add_cell(decoder, i, number_of(decoder, field, value));
    end_ones(decoder, key);
}

/* Packs the positions of a row's ones, whichever shape its cells have. */
static void decode_row_of_cells(RowDecoder *decoder, Bytes key, const Datum *values,
                                const bool *nulls)
{
    const RowLayout *layout = decoder->layout;
    int place = layout->fields[ITEM_FIELD].place;
    ShortValue room;

    if (layout->shape == CELL_COLUMNS) {
        const Field *cells = layout->fields + FIRST_OTHER_FIELD;

        begin_ones(decoder, layout->field_count - FIRST_OTHER_FIELD);
        for (uint32_t i = 0; i < decoder->counts.width; i++)
            if (!nulls[cells[i].place])
                add_cell(decoder, i, number_of(decoder, &cells[i], values[cells[i].place]));
        end_ones(decoder, key);
    } else if (nulls[place]) {
        decode_cells(decoder, key, NULL, 0);
    } else if (layout->shape == CELL_ARRAY) {
        Elements cells = elements_of((ArrayType *)flatten(decoder, values[place], &room));

        decode_cells(decoder, key, &cells, cells.count);
    } else {
        const VarBit *bits = (const VarBit *)flatten(decoder, values[place], &room);

        begin_ones(decoder, VARBITLEN(bits));
        for (int i = 0; i < VARBITLEN(bits); i++)
            add_cell(decoder, i, VARBITS(bits)[i / 8] >> (7 - i % 8) & 1);
        end_ones(decoder, key);
    }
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

    if (unlikely(decoder->has_used_scratch)) {
        MemoryContextReset(decoder->scratch);
        decoder->has_used_scratch = false;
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
