/* The numbers in the column that value_col names, rounded to 4 decimals and kept as integers. */
#ifndef PG_MINE_AMOUNTS_H
#define PG_MINE_AMOUNTS_H

#include "pg/input/aside.h"

#include "mining/common/line_values.h"

void check_valued_shape(const Source *source, int item_column, int value_column);

/* Also tells the call's rows in which unit the values are. */
LineValues read_amounts(Input *input);

/* The least amount in that unit that reaches a positive numeric. */
int64_t least_amount(const Call *call, Datum numeric);

/* A row's value, or NULL. Its first two other ids carry it. */
NullableDatum render_amount(const ResultRow *result, StringInfo buffer);

#endif
