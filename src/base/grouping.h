/* Groups partitioned rows by their keys, without sorting them. Threads take a partition each. */
#ifndef PG_MINE_GROUPING_H
#define PG_MINE_GROUPING_H

#include "base/id_list.h"
#include "base/partitions.h"
#include "base/vector.h"

#define MAX_GROUPS 2000000000

typedef struct Groups {
    size_t count;
    IdList **values;
    uint64_t **extras; /* beside the values, if rows have them */
    uint64_t *keys;    /* if asked for */
} Groups;

/* Frees the partitions. Groups come in no set order, and one key's values as they arrived. */
Groups group_rows(Worker *owner, Partitions *partitions, bool keep_keys);

#endif
