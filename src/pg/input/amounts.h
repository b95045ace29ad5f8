/* The numbers in the column that value_col names, as integers in a common unit. */
#pragma once

#include "pg/input/input.h"

#include "mining/common/line_values.h"

void check_valued_shape(const Source *source, int item_column, int value_column);

/* The call's rows must then carry values, which it tells the unit of. */
LineValues read_amounts(Call *call);

/* The least amount in that unit that reaches a positive numeric. */
int64_t least_amount(const Call *call, Datum numeric);
