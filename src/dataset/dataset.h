/*
 * A Dataset is a source as miners see it: lists of item ids that lie end to end. A list is a
 * basket, a sequence or the ones of a matrix row. Each place in a list is an entry.
 *
 * Other columns have a role, by which code finds them. They hold a number for each entry, or for
 * each list. Two visitors' clicks, in two countries, could be:
 *
 *   starts  0        3     5
 *   item    4  7  4  7  2
 *   time    1  2  9  5  5
 *   group   1        2
 *
 * A Dataset never changes once it is built, so any number of searches can share it, and a failed
 * attempt can start over. Transforms make new ones, which share the columns that they leave alone.
 * It knows nothing of SQL or of the call that read it: its format says what each column is, and its
 * dictionaries map ids back to the bytes that they stand for.
 */
#pragma once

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

/* What a column is for. A Dataset has each role at most once, in any combination. */
typedef enum Role {
    ROLE_ITEM,
    ROLE_GROUP, /* this and the next two sort a list's entries, in this order */
    ROLE_TIME,
    ROLE_TIE, /* it orders the steps of one time */
    ROLE_LABEL,
    ROLE_VALUE,
    ROLE_COHORT, /* a group that takes whole sequences, and so does not cut them */
    ROLE_CELL,   /* a matrix's number, as the bits of a double */
    ROLE_COUNT,
} Role;

/* Of the columns with a number for each entry, the first has the items. The rest are attributes. */
#define ITEM_COLUMN 0
#define FIRST_ATTRIBUTE 1

typedef struct DatasetFormat {
    bool has_keys; /* rows with one key join one list; without keys, each row is a list */
    int column_count;
    uint8_t codings[ROLE_COUNT]; /* per column, like the next */
    uint8_t roles[ROLE_COUNT];
} DatasetFormat;

typedef struct Dataset {
    DatasetFormat format;
    const Dictionary *dictionaries; /* per column; NULL if the ids stand for themselves */

    /* List i has the entries from starts[i] up to starts[i + 1] of each column. */
    size_t count;
    Column starts;
    Column columns[ROLE_COUNT];

    const uint32_t *id_counts;      /* how many lists hold each item id; 0 for NULL_ID */
    const StoredBytes *const *keys; /* per list, or NULL if they were not kept */
    size_t id_count;
    const uint32_t *list_columns[ROLE_COUNT]; /* by role: an id for each list, or NULL */
} Dataset;

/* The place of the attribute with this role, or 0 if there is none. */
static inline int attribute_place(const DatasetFormat *format, Role role)
{
    int place = format->column_count - 1;

    while (place >= FIRST_ATTRIBUTE && format->roles[place] != role)
        place--;
    return place;
}

/* The attribute with this role. Its data is NULL if there is none. */
static inline Column dataset_attribute(const Dataset *dataset, Role role)
{
    int place = attribute_place(&dataset->format, role);

    return place > 0 ? dataset->columns[place] : (Column){0};
}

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

/* A Dataset of arrays that lie elsewhere, such as those that an engine has written itself. */
Dataset dataset_assemble(DatasetFormat format, size_t count, Column starts, const Column *columns,
                         const uint32_t *id_counts, size_t id_count);

/* The same lists without an attribute. Those after it lose their dictionaries. */
Dataset dataset_without(const Dataset *dataset, Role role);

/* Turns an attribute that is the same within each list, none of them empty, into a list column. */
Dataset dataset_with_list_column(Worker *owner, const Dataset *dataset, Role role);

/* For transforms: gives each new list the list columns of the old one that it came from. */
void inherit_list_columns(Worker *owner, Dataset *to, const Dataset *from, const uint32_t *origins);

/* A copy of the given lists, in that order. */
Dataset dataset_select(Worker *owner, const Dataset *dataset, IdSpan lists);

/* The same lists, in which each entry whose bit is not set in `kept` holds no item. */
Dataset dataset_mask(Worker *owner, const Dataset *dataset, const uint64_t *kept);

/*
 * Puts a transform's result in the place of its input, and frees the arrays that only the input
 * had. No other Dataset may share those. Dictionaries and keys stay.
 */
void dataset_replace(Worker *owner, Dataset *dataset, Dataset result);

/* Whether the offsets rise, and all ids and counts are in range. It is meant for assertions. */
bool dataset_is_sound(const Dataset *dataset);
