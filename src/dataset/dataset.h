/*
 * A Dataset is a source as miners see it: lists of item ids that lie end to end. A list is a
 * basket, a sequence or the ones of a matrix row. Each place in a list is an entry, which can also
 * have attributes, such as a time.
 *
 * A Dataset never changes once it is built, so any number of searches can share it, and a failed
 * attempt can start over. Transforms make new ones. It knows nothing of SQL: its dictionaries map
 * ids back to the bytes that they stand for.
 */
#ifndef PG_MINE_DATASET_H
#define PG_MINE_DATASET_H

#include "containers/dictionary.h"
#include "dataset/column.h"

#define MAX_LISTS 2000000000
#define MAX_LIST_LENGTH 2000000000

/* In every dictionary this id stands for NULL. An entry that has it holds no item. */
#define NULL_ID 0

/* What the numbers in a column are. */
typedef enum Coding {
    CODING_WORDS, /* ids in a dictionary of words */
    CODING_BYTES, /* ids in a dictionary of byte strings */
    CODING_RAW,   /* 64-bit values that stand for themselves; not for items */
} Coding;

/* Column 0 holds the items, and any others hold attributes. */
#define ITEM_COLUMN 0
#define FIRST_ATTRIBUTE 1

typedef struct DatasetFormat {
    bool has_keys; /* rows with one key join one list; without keys, each row is a list */
    int column_count;
    const Coding *codings;
} DatasetFormat;

typedef struct Dataset {
    DatasetFormat format;
    const Dictionary *dictionaries; /* per column; NULL if the ids stand for themselves */

    /* List i has the entries from starts[i] up to starts[i + 1] of each column. */
    size_t count;
    Column starts;
    const Column *columns;

    const uint32_t *id_counts;      /* how many lists hold each item id; 0 for NULL_ID */
    const StoredBytes *const *keys; /* per list, or NULL if they were not kept */
    size_t id_count;
} Dataset;

/*
 * One list's item ids. Loops over it run at full speed, as compilers hoist the test of the width.
 */
typedef struct IdList {
    const void *ids;
    uint32_t length;
    bool is_wide;
} IdList;

static inline uint32_t list_id(IdList list, size_t index)
{
    return list.is_wide ? ((const uint32_t *)list.ids)[index] : ((const uint16_t *)list.ids)[index];
}

static inline size_t dataset_start(const Dataset *dataset, size_t list)
{
    assert(list <= dataset->count);
    return column_at(dataset->starts, list);
}

static inline size_t dataset_entries(const Dataset *dataset)
{
    return dataset_start(dataset, dataset->count) - dataset_start(dataset, 0);
}

static inline IdList dataset_list(const Dataset *dataset, size_t list)
{
    size_t start = dataset_start(dataset, list);
    Column ids = dataset->columns[ITEM_COLUMN];

    return (IdList){column_from(ids, start).data,
                    (uint32_t)(dataset_start(dataset, list + 1) - start),
                    ids.width > sizeof(uint16_t)};
}

/* Lists that an engine has written itself. Any attributes are raw. */
Dataset dataset_of_columns(size_t count, Column starts, const Column *columns, int column_count,
                           const uint32_t *id_counts, size_t id_count);

/* A copy of the given lists, in that order. */
Dataset dataset_select(Worker *owner, const Dataset *dataset, IdSpan lists);

/* The same lists, in which each entry whose bit is not set in `kept` holds no item. */
Dataset dataset_mask(Worker *owner, const Dataset *dataset, const uint64_t *kept);

/* Frees the lists of a built or selected Dataset. Its dictionaries and its keys' bytes stay. */
void dataset_free_lists(Worker *owner, const Dataset *dataset);

/* Whether the offsets rise, and all ids and counts are in range. It is meant for assertions. */
bool dataset_is_sound(const Dataset *dataset);

#endif
