/*
 * An array of unsigned numbers that is only as wide as they need. Most catalogues have fewer than
 * 65,536 items, and touching fresh memory is a large part of what reading a table costs.
 */
#pragma once

#include "runtime/job.h"

typedef struct Column {
    const void *data;
    size_t width; /* 2, 4 or 8 bytes */
} Column;

static inline size_t width_for(uint64_t largest)
{
    return largest <= UINT16_MAX   ? sizeof(uint16_t)
           : largest <= UINT32_MAX ? sizeof(uint32_t)
                                   : sizeof(uint64_t);
}

static inline Column column_create(Worker *worker, size_t count, size_t width)
{
    return (Column){job_alloc(worker, count, width), width};
}

static inline uint64_t column_at(Column column, size_t index)
{
    return column.width == sizeof(uint32_t)   ? ((const uint32_t *)column.data)[index]
           : column.width == sizeof(uint16_t) ? ((const uint16_t *)column.data)[index]
                                              : ((const uint64_t *)column.data)[index];
}

/* Only for whoever is building the column. */
static inline void column_put(Column column, size_t index, uint64_t number)
{
    assert(width_for(number) <= column.width);
    if (column.width == sizeof(uint32_t))
        ((uint32_t *)column.data)[index] = (uint32_t)number;
    else if (column.width == sizeof(uint16_t))
        ((uint16_t *)column.data)[index] = (uint16_t)number;
    else
        ((uint64_t *)column.data)[index] = number;
}

/* The same column from `index` on. */
static inline Column column_from(Column column, size_t index)
{
    return (Column){(const char *)column.data + index * column.width, column.width};
}
