/* What the decoder's parts share: those for rows, for the lists within a row, and for wide rows. */
#pragma once

#include "pg/reader/row_decoder.h"

static inline int attribute_count(const RowLayout *layout)
{
    return layout->shape >= CELL_COLUMNS ? 0 : layout->field_count - FIRST_OTHER_FIELD;
}

struct varlena *detoast_field(RowDecoder *decoder, Datum value);

/* The bytes of a value that is passed by reference. */
ALWAYS_INLINE Bytes bytes_of(RowDecoder *decoder, const Field *field, Datum value)
{
    struct varlena *stored = (struct varlena *)DatumGetPointer(value);

    if (field->length > 0)
        return (Bytes){(const char *)stored, field->length};
    if (unlikely(VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored)))
        stored = detoast_field(decoder, value);
    return varlena_bytes(stored);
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

double number_of(RowDecoder *decoder, const Field *field, Datum value);

void decode_item_array(RowDecoder *decoder, Bytes key, Datum value, bool is_null);

/* Packs the positions of a row's ones, whichever shape its cells have. */
void decode_row_of_cells(RowDecoder *decoder, Bytes key, const Datum *values, const bool *nulls);

void decode_wide_row(RowDecoder *decoder, const Datum *values, const bool *nulls);
