/* What the kernels and their launches must agree on. */
#pragma once

#include "mining/itemsets/gpu/kernels.h"
#include "mining/kernels/elementwise_list.h"

/* The warps of a group that counts tiles. Their sums must fit its local memory. */
#define TILE_WARPS 4
#define TILE_THREADS 128

/* For selecting and summing, a group takes one part of the elements, in rounds. */
#define MOST_PARTS 1024
#define CELLS_PER_THREAD 16
#define SUMS_PER_THREAD 4
