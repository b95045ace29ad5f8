/*
 * Groups rows by a key without sorting them. Rows are scattered by hash into partitions as they
 * arrive; each partition then fits a cache, and threads group one each.
 */
#ifndef PG_MINE_GROUPING_H
#define PG_MINE_GROUPING_H

#include "base/arena.h"
#include "base/vector.h"

#define MAX_GROUPS 2000000000

/* A counted list: ids[0] to ids[length - 1]. */
typedef struct IdList {
    uint32_t length;
    uint32_t ids[];
} IdList;

typedef struct Groups {
    size_t count;
    IdList **values;
    uint64_t **extras; /* beside the values, if rows have them */
    uint64_t *keys;    /* if asked for */
} Groups;

typedef struct RowShape {
    bool has_wide_keys; /* else they have 32 bits */
    bool has_extras;
} RowShape;

typedef struct RowPage RowPage;

typedef struct Partition {
    uint32_t *next;
    uint32_t *end;
    RowPage *pages; /* the newest first */
} Partition;

typedef struct Grouper {
    RowShape shape;
    size_t row_ids; /* a row's size in 32-bit units: its value, key and extra */
    Partition *partitions;
    size_t partition_mask;
    size_t rows;
    size_t spread_at;
    Arena slabs;
} Grouper;

void grouper_init(Worker *worker, Grouper *grouper, RowShape shape);
void grouper_add_page(Worker *worker, Grouper *grouper, Partition *partition);

static inline void grouper_add(Worker *worker, Grouper *grouper, uint64_t key, uint32_t value,
                               uint64_t extra)
{
    size_t hash = hash_word(key) >> 48;
    Partition *partition = &grouper->partitions[hash & grouper->partition_mask];

    while (RARELY(partition->next == partition->end)) {
        grouper_add_page(worker, grouper, partition);
        partition = &grouper->partitions[hash & grouper->partition_mask];
    }

    uint32_t *row = partition->next;
    partition->next += grouper->row_ids;
    __builtin_prefetch(row + 32, 1);
    row[0] = value;
    row[1] = (uint32_t)key;
    if (grouper->shape.has_wide_keys)
        row[2] = (uint32_t)(key >> 32);
    if (grouper->shape.has_extras)
        memcpy(row + 2 + grouper->shape.has_wide_keys, &extra, sizeof extra);
}

/* Replaces each key k by new_keys[k], for keys that turned out to be equal. */
void grouper_rekey(Worker *worker, Grouper *grouper, const uint32_t *new_keys);

/* Consumes the grouper. Neither the groups nor a group's values come in any set order. */
Groups grouper_finish(Worker *owner, Grouper *grouper, bool keep_keys);

/* Replaces each id but NO_ID by new_ids[id], unless `new_ids` is NULL. */
void replace_ids(Worker *worker, IdList *const *lists, size_t count, const uint32_t *new_ids);

/*
 * For lists of the given lengths that will lie end to end. Entry i + 1 is where list i's next
 * element goes; once all are filled, entry i is where list i starts.
 */
uint32_t *list_cursors(Worker *worker, const uint32_t *lengths, size_t count);

static inline IdList *id_list_new(Worker *worker, Arena *arena, size_t length)
{
    IdList *list = arena_push(worker, arena, sizeof(IdList) + length * sizeof(uint32_t));

    list->length = (uint32_t)length;
    return list;
}

#endif
