/*
 * Reads a binary matrix in any of its layouts. Each row becomes a list of the columns of its ones.
 */
#pragma once

#include "pg/input/input.h"

/* The rows come in the order of their ids. */
void read_matrix(Call *call);
