/*
 * Numbers, dates and times as keys: words that sort as the values do, so that they can be cut into
 * bins with no call to the server. A value is at least the one that key_datum gives for a key just
 * if its own key is at least that key. So a cut selects the same rows in SQL as it does here.
 *
 * That holds although a numeric keeps only its first 16 digits, as it is rounded down.
 */
#pragma once

#include "pg/reader/decoding.h"

bool has_order_keys(Oid type);

/* The key of a value that is no plain integer. `bytes` has it if it is passed by reference. */
uint64_t computed_order_key(Oid type, Datum value, Bytes bytes);

ALWAYS_INLINE uint64_t order_key(RowDecoder *decoder, const Field *field, Datum value)
{
    if (!field->by_value)
        return computed_order_key(field->type, 0, bytes_of(decoder, field, value));
    if (field->type == FLOAT8OID || field->type == FLOAT4OID)
        return computed_order_key(field->type, value, (Bytes){0});
    return integer_key(sign_extended(value, field->length));
}

/* Allocates in the current context. */
Datum key_datum(Oid type, uint64_t key);

/* For numbers and booleans. Any thread may call this. */
double key_number(Oid type, uint64_t key);
