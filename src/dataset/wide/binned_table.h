/*
 * A wide table in which each value has become the number of its bin. A column of numbers, dates or
 * times is ordered: its bins lie between cuts. In any other column, a bin is one label.
 *
 *   bins                     hold
 *   from 0 to value_bins     the values, in their order
 *   then one, if has_nulls   NULL
 *   then perhaps one more    all labels that are too rare to matter
 */
#pragma once

#include "runtime/job.h"

#define MOST_BYTE_BINS 256

typedef struct BinnedColumn {
    bool is_ordered;
    bool has_nulls;
    uint32_t value_bins;
    uint32_t bin_count;

    /* Each row's bin is in the first of these, unless there are too many for a byte. */
    uint8_t *bytes;
    uint32_t *words;
} BinnedColumn;

typedef struct BinnedTable {
    uint32_t row_count;
    uint32_t column_count;
    BinnedColumn *columns;
} BinnedTable;

static inline uint32_t bin_at(const BinnedColumn *column, size_t row)
{
    return column->bytes ? column->bytes[row] : column->words[row];
}
