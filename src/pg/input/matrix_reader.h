/*
 * Reads a matrix in any of its layouts. Each row becomes a list of the columns of its ones, or with
 * `keeps_cells` of all its cells, whose values are the ROLE_CELL.
 */
#pragma once

#include "pg/input/input.h"

/* The rows come in the order of their ids. */
void read_matrix(Call *call, bool keeps_cells);
