/*
 * The kernels that are one function for each element. Each GPU driver makes its own from this list.
 */
#pragma once

#include "mining/biclusters/kernels.h"
#include "mining/biclusters/trends/kernels.h"
#include "mining/itemsets/gpu/level_kernels.h"
#include "mining/itemsets/gpu/unpack_kernel.h"
#include "mining/related/kernels.h"
#include "mining/segments/kernels.h"
#include "mining/sequences/gpu/bitmap_match.h"

#define ELEMENTWISE_KERNELS(X)                                                                     \
    LEVEL_KERNELS(X)                                                                               \
    UNPACK_KERNELS(X)                                                                              \
    SEQUENCE_KERNELS(X) RELATED_KERNELS(X) NOISE_KERNELS(X) CUBE_KERNELS(X) TREND_KERNELS(X)
