/*
 * Looks for common mistakes in a source and its arguments. On a clean call each test ends at once.
 */
#pragma once

#include "pg/input/items.h"

#include "mining/common/thresholds.h"

/* Right after the reading. */
void check_baskets(Call *call);

/* Once the frequent items are known. It may set the call's shortfall. */
void check_frequent_items(Call *call, const Items *items, const Thresholds *thresholds);

/* For an argument's item that the source lacks. An ancestor's value follows a prefix of this
 * length. */
void advise_of_unknown_item(Values *items, const Parameter *parameter, const char *text,
                            size_t prefix);
