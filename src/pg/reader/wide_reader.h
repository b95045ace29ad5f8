/*
 * Reads a query's columns into a BinnedTable, in one scan. Workers turn the values into keys and
 * labels, and send them by column. Once all are there, threads bin the columns side by side.
 */
#pragma once

#include "pg/reader/reader.h"

#include "dataset/wide/cuts.h"

typedef enum WideUse {
    WIDE_ORDERED, /* its type has order keys */
    WIDE_LABELS,
    WIDE_MEASURE, /* it stays a number for each row; a row in which it is NULL is skipped */
} WideUse;

typedef struct WideColumn {
    SourceColumn source;
    WideUse use;

    /* The reader fills these in. */
    Values values;
    uint64_t cuts[MOST_ORDERED_BINS];
    const uint32_t *labels; /* each bin's id among the values */
    double *numbers;
    KeyRange keys; /* of those numbers */
} WideColumn;

/*
 * `query` selects just these columns from the source. The table has one for each, but those of
 * measures have no bins. A label of fewer than `min_count` rows gets no bin of its own.
 */
BinnedTable read_wide_table(Input *input, const Source *source, const char *query,
                            WideColumn *columns, int count, uint32_t min_count);

/* A bin's label, or the least value in it. The text lies in the scratch context. */
const char *bin_text(WideColumn *column, uint32_t bin);
