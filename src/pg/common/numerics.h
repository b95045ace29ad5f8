/* Short forms of the server's functions on numeric. They allocate in the current context. */
#pragma once

#include "pg/common/compat.h"

#include "utils/numeric.h"

static inline Datum whole_numeric(int64 value)
{
    return NumericGetDatum(int64_to_numeric(value));
}

static inline Datum parse_numeric(const char *text)
{
    return DirectFunctionCall3(numeric_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid),
                               Int32GetDatum(-1));
}

static inline char *numeric_text(Datum value)
{
    return DatumGetCString(DirectFunctionCall1(numeric_out, value));
}

static inline int compare_numerics(Datum a, Datum b)
{
    return DatumGetInt32(DirectFunctionCall2(numeric_cmp, a, b));
}

/* NaN sorts above all numbers, so it counts as positive here. */
static inline int numeric_sign_of(Datum value)
{
    return compare_numerics(value, whole_numeric(0));
}

/* Beyond the range of a double, it gives an infinity. */
static inline double numeric_as_double(Datum value)
{
    return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value));
}
