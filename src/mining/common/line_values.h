/* What each entry of a Dataset is worth. Their absolute values add up to less than 2^63. */
#pragma once

#include "dataset/column.h"

typedef struct LineValues {
    Column ids; /* per entry */
    const int64_t *by_id;
} LineValues;

static inline int64_t line_value(LineValues values, size_t entry)
{
    return values.by_id[column_at(values.ids, entry)];
}

/* The payload of a finding that has a value. */
typedef int64_t ValuePayload;
