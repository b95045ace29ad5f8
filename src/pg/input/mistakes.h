/*
 * Looks for common mistakes in a source and its arguments. On a clean call each test ends at once.
 */
#ifndef PG_MINE_MISTAKES_H
#define PG_MINE_MISTAKES_H

#include "pg/input/items.h"

#include "mining/common/thresholds.h"

/* For columns that got their roles by position. */
void check_event_columns(const Source *source, int time, int item);

/* Right after the reading. The first `orders` attributes order the steps. */
void check_baskets(Input *input);
void check_sequences(Input *input, int orders);

/* Once the frequent items are known. It may set the call's shortfall. */
void check_frequent_items(Input *input, const Items *items, const Thresholds *thresholds);

/* For an argument's item that the source lacks. */
void advise_of_unknown_item(Values *items, const Parameter *parameter, const char *text);

#endif
