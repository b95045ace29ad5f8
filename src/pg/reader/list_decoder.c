/* Rows that hold a whole list: an array of items, or the cells of a matrix row. */
#include "pg/reader/decoding.h"

#include <math.h>

#include "utils/varbit.h"

#include "pg/common/errors.h"

/* A long array is numbered in pieces, so that a cancel is seen. */
#define ELEMENTS_BETWEEN_TICKS 4096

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
        return detoast_field(decoder, value);

    size_t size = VARSIZE_SHORT(stored) - VARHDRSZ_SHORT;
    SET_VARSIZE(room->bytes, VARHDRSZ + size);
    memcpy(room->bytes + VARHDRSZ, VARDATA_SHORT(stored), size);
    return (struct varlena *)room->bytes;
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
            strings[i] = varlena_bytes(at);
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

void decode_item_array(RowDecoder *decoder, Bytes key, Datum value, bool is_null)
{
    ShortValue room;
    Elements elements = {0};

    if (!is_null) {
        prefetch_next_arrays(value);
        elements = elements_of((ArrayType *)flatten(decoder, value, &room));
    }

    size_t count = elements.count;
    uint32_t *ids = VECTOR_RESERVE(decoder->worker, &decoder->ids, count);

    for (size_t done = 0; done < count; done += ELEMENTS_BETWEEN_TICKS)
        number_elements(decoder, &elements, Min(count - done, ELEMENTS_BETWEEN_TICKS), ids + done);

    /* A step without items still has a time, which needs an entry. */
    if (count == 0 && attribute_count(decoder->layout) > 0)
        ids[count++] = NULL_ID;
    packer_add_list(&decoder->packer, key, (IdSpan){ids, (uint32_t)count}, decoder->attributes, 0);
}

void add_row_counts(RowCounts *total, RowCounts more)
{
    if (more.width > 0 && total->width > 0 && more.width != total->width)
        BAD_TYPE("Give all rows the same number of cells, with NULL for missing ones.",
                 "the rows are ragged: one has %u cells and another %u", total->width, more.width);
    *total = (RowCounts){total->rows + more.rows, total->skipped + more.skipped,
                         Max(total->width, more.width)};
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

static void begin_ones(RowDecoder *decoder, uint32_t width)
{
    add_row_counts(&decoder->counts, (RowCounts){.width = width});
    VECTOR_RESERVE(decoder->worker, &decoder->ids, width);
    VECTOR_RESERVE(decoder->worker, &decoder->cells, decoder->layout->keeps_cells ? width : 0);
    decoder->ids.count = 0;
    job_tick(decoder->worker, 5 * (size_t)width);
}

/* Positions count from 1. */
static inline void add_cell(RowDecoder *decoder, uint32_t index, double number)
{
    decoder->ids.data[decoder->ids.count] = index + 1;
    if (decoder->layout->keeps_cells)
        decoder->cells.data[decoder->ids.count++] = load_word(&number);
    else
        decoder->ids.count += cell_is_one(decoder->layout->threshold, number);
}

static void end_ones(RowDecoder *decoder, Bytes key)
{
    IdVector *ones = &decoder->ids;

    number_integers(decoder, (const char *)ones->data, sizeof(int32), ones->count, ones->data);
    packer_add_list(&decoder->packer, key, (IdSpan){ones->data, (uint32_t)ones->count},
                    decoder->cells.data, 1);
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

void decode_row_of_cells(RowDecoder *decoder, Bytes key, const Datum *values, const bool *nulls)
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
