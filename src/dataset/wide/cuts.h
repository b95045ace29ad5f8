/*
 * Bins an ordered column. One with few values gets a bin for each. Any other gets about 16 bins of
 * equal count, in which a value that fills a bin alone counts as just one. If nine in ten amounts
 * are 0, then 0 is one bin, and the other tenth is cut into 15.
 *
 * The cuts depend only on which values there are, and not on their order.
 */
#pragma once

#include "dataset/wide/column_chunks.h"

#define MOST_ORDERED_BINS 32

/* `cuts` gets the least key of each bin. */
BinnedColumn bin_by_cuts(Worker *worker, PackedColumn packed, uint64_t cuts[MOST_ORDERED_BINS]);
