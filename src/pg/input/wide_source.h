/* Reads a call's source as a wide table: some measures, and every other column as a candidate. */
#pragma once

#include "pg/input/input.h"
#include "pg/reader/wide_reader.h"

/* A number for each row, which is worked out from one column of the source. */
typedef struct Measure {
    const Parameter *parameter; /* that names the column */
    const char *role;
    bool is_required;
    bool is_weight; /* and so never negative */

    /*
     * If the first argument is given, the measure is whether the column has that value. If so is
     * the second, only rows with one of the two are read.
     */
    const Parameter *one;
    const Parameter *zero;

    /* The reader fills these in, if a column is named. Without rows, the range is NaN. */
    const double *numbers;
    double least;
    double most;
} Measure;

typedef struct WideSource {
    BinnedTable table;
    WideColumn *columns;
} WideSource;

WideSource read_wide_source(Call *call, Measure *measures, int measure_count, uint32_t min_count);
