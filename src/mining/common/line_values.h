/* What each entry of a Dataset is worth. Their absolute values add up to less than 2^63. */
#ifndef PG_MINE_LINE_VALUES_H
#define PG_MINE_LINE_VALUES_H

#include "dataset/column.h"

typedef struct LineValues {
    Column ids; /* per entry */
    const int64_t *by_id;
} LineValues;

static inline int64_t line_value(LineValues values, size_t entry)
{
    return values.by_id[column_at(values.ids, entry)];
}

/* A finding carries a value after its other ids. */
#define VALUE_IDS 2

static inline void split_value(int64_t value, uint32_t *ids)
{
    ids[0] = (uint32_t)((uint64_t)value >> 32);
    ids[1] = (uint32_t)value;
}

static inline int64_t joined_value(uint32_t high, uint32_t low)
{
    return (int64_t)((uint64_t)high << 32 | low);
}

#endif
