/* What Citus, if it is installed, has made of a table. */
#pragma once

#include "pg/common/compat.h"

typedef enum CitusKind {
    NOT_IN_CITUS,
    CITUS_WHOLE, /* a reference table or a local one, which has no key to be sharded by */
    CITUS_DISTRIBUTED,
} CitusKind;

CitusKind citus_kind(Oid relation);

static inline bool is_citus_table(Oid relation)
{
    return citus_kind(relation) == CITUS_DISTRIBUTED;
}
