/*
 * Reads a binary matrix in any of its layouts. Each row becomes a list of the columns of its ones.
 */
#ifndef PG_MINE_MATRIX_READER_H
#define PG_MINE_MATRIX_READER_H

#include "pg/input/reader.h"

extern const Parameter matrix_parameter, threshold_parameter, layout_parameter, row_col_parameter,
    column_col_parameter;

#define MATRIX_PARAMETERS                                                                          \
    &matrix_parameter, &threshold_parameter, &layout_parameter, &row_col_parameter,                \
        &column_col_parameter, &value_col_parameter

/* The rows come in the order of their ids. */
void read_matrix(Call *call, Input *input);

#endif
