/* The inner loop of reading a wide row: each field goes to its own column's writer. */
#include "pg/reader/order_keys.h"

#include <endian.h>

/* A char(n) loses its padding, so that equal values have equal bytes. */
ALWAYS_INLINE Bytes label_of(RowDecoder *decoder, const Field *field, Datum value)
{
    Bytes label = bytes_of(decoder, field, value);

    if (field->type == BPCHAROID)
        label.size = bpchartruelen((char *)label.data, (int)label.size);
    return label;
}

void decode_wide_row(RowDecoder *decoder, const Datum *values, const bool *nulls)
{
    const Field *fields = decoder->layout->fields + FIRST_OTHER_FIELD;
    TableWriter *table = &decoder->table;
    size_t count = table->column_count;

    for (const int *place = decoder->required_places; *place != NO_PLACE; place++) {
        if (unlikely(nulls[*place])) {
            decoder->counts.skipped++;
            return;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const Field *field = &fields[i];
        ColumnWriter *column = &table->columns[i];
        Datum value = values[field->place];
        uint64_t word = htole64(value);

        if (nulls[field->place])
            column_add_null(table, column);
        else if (field->use != AS_ID)
            column_add_key(table, column, order_key(decoder, field, value));
        else if (field->by_value)
            column_add_label(table, column, (Bytes){(const char *)&word, field->length});
        else
            column_add_label(table, column, label_of(decoder, field, value));
    }
}

void decoder_open_table(RowDecoder *decoder, ChunkSink sink)
{
    const RowLayout *layout = decoder->layout;
    int *place = decoder->required_places = NEW(decoder->worker, int, layout->field_count);

    for (int i = FIRST_OTHER_FIELD; i < layout->field_count; i++)
        if (layout->fields[i].is_required)
            *place++ = layout->fields[i].place;
    *place = NO_PLACE;
    decoder->table =
        table_writer_create(decoder->worker, layout->field_count - FIRST_OTHER_FIELD, sink);
}
