/*
 * The type polynomial_sums. Users store it, so its form is fixed for each format version: the
 * version and the degree, and then the doubles of a FitSums in the order of their declaration. The
 * text is "version:degree:" and those doubles, with commas between them and all their digits.
 */
#pragma once

#include "pg/common/compat.h"

#include "mining/fits/polyfit.h"

#define SUMS_FORMAT 1

typedef struct StoredSums {
    int32 varlena_header;
    int16 format;
    int16 degree;
    double numbers[];
} StoredSums;

static inline FitSums *sums_in(const StoredSums *stored)
{
    return (FitSums *)stored->numbers;
}

/* Fails unless the value is sound. */
StoredSums *stored_sums_open(Datum value);

/* A FitResult. */
Datum stored_sums_of(FunctionCallInfo fcinfo, const FitSums *sums, int degree);
