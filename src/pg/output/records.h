/* Builds the rows of functions that return only a few. */
#pragma once

#include "pg/common/compat.h"

#include <math.h>

#define NULL_FIELD ((NullableDatum){0, true})

static inline NullableDatum field(Datum value)
{
    return (NullableDatum){value, false};
}

static inline NullableDatum text_field(const char *text)
{
    return text ? field(CStringGetTextDatum(text)) : NULL_FIELD;
}

/* A measure that is 0 over 0 is undefined. */
static inline NullableDatum measure_field(double measure)
{
    return (NullableDatum){Float8GetDatum(measure), isnan(measure)};
}

/* The function's composite result. */
Datum make_record(FunctionCallInfo fcinfo, const NullableDatum *fields, int count);

/* Begins a set of rows that the function returns in a tuplestore. */
void begin_records(FunctionCallInfo fcinfo);

/* One row of that set. */
void put_record(FunctionCallInfo fcinfo, const NullableDatum *fields, int count);
