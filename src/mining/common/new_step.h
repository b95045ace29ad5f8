/* A sequential pattern is a list of items, in which this flag marks the first of each step. */
#pragma once

#include "base/basics.h"

#define NEW_STEP 0x80000000U

static inline uint32_t item_of(uint32_t id)
{
    return id & ~NEW_STEP;
}
