/* Reads a binary matrix in any of its layouts. */
#ifndef PG_MINE_MATRIX_READER_H
#define PG_MINE_MATRIX_READER_H

#include "pg/reader.h"

/* The groups list each row's ones. Without keys, the rows are numbered. */
typedef struct MatrixInput {
    Reader reader;
    Groups rows;

    /* Where columns are positions or names, the ids are the positions. Else `width` is 0. */
    uint32_t width;
    const char **column_names;
} MatrixInput;

void read_matrix(Call *call, MatrixInput *input);

#endif
