/* Between the server's values of variable length and their bytes. */
#pragma once

#include "pg/common/compat.h"

#include "base/bytes.h"

/* The value must be neither compressed nor out of line. */
static inline Bytes varlena_bytes(const void *value)
{
    return (Bytes){VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

/* A text or a bytea, in the current context. */
static inline Datum bytes_datum(Bytes bytes)
{
    return PointerGetDatum(cstring_to_text_with_len(bytes.data, (int)bytes.size));
}
