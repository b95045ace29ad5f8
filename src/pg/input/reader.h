/*
 * Reads a source into a Dataset. A request says which column is the key, where the items are, and
 * which other columns to keep. What comes back also has each column's values in their SQL type.
 */
#ifndef PG_MINE_READER_H
#define PG_MINE_READER_H

#include "pg/input/columns.h"
#include "pg/input/values.h"

#include "dataset/builder.h"
#include "mining/common/thresholds.h"

typedef enum AttributeKind {
    ATTRIBUTE_TIME,   /* it becomes a number that sorts as its values do; NULL skips the row */
    ATTRIBUTE_TIE,    /* likewise, but NULL comes last */
    ATTRIBUTE_ID,     /* equal values get one id, and NULL gets NULL_ID */
    ATTRIBUTE_NUMBER, /* a boolean or a number becomes the bits of a double, and NULL is NaN */
} AttributeKind;

typedef struct AttributeRequest {
    int column;
    AttributeKind kind;
} AttributeRequest;

/* What a caller can make of a sharded source, besides all of its lists. */
typedef struct ShardUse {
    bool may_count;                  /* it can work with Input.gathering instead */
    const Thresholds *drops_rare_by; /* if set, it needs no entry of an item that these rule out */
} ShardUse;

typedef struct ReadRequest {
    int key_column; /* with NO_COLUMN, each row is a list */
    int item_column;
    ItemShape shape; /* ONE_ITEM stands for ITEM_ARRAY too, if the column is an array */
    bool needs_item; /* a row without one is skipped, instead of counting as an empty one */
    double threshold;

    /* For CELL_COLUMNS these are the cells, and the Dataset has no attributes. */
    AttributeRequest *attributes;
    int attribute_count;

    ListForm form;
    EntryOrder order;
    bool keeps_keys;         /* without a key column, this keeps the rows in order instead */
    bool keeps_spellings;    /* equal items that are spelled differently stay apart */
    const char *repeat_hint; /* if set, a key that several rows have is an error with this hint */
    ShardUse shards;
} ReadRequest;

/* A column that is no part of the shape; see aside.h. */
typedef struct Aside {
    const Parameter *parameter; /* that names it; NULL if there is none */
    int column;
    Values *values;
    Column ids;    /* per entry */
    bool is_items; /* it is the column of the items, whose values and ids it shares */
} Aside;

typedef struct Input {
    Call *call;
    Dataset dataset;
    RowCounts counts;
    Values keys; /* if they were kept: their ids are the numbers of the lists */
    Values items;
    Values *attributes;      /* not set for those of ATTRIBUTE_NUMBER */
    const uint32_t *origins; /* if lists were cut since: the one that each was a part of */
    Aside aside;

    /* If set, shards hold the lists, and the Dataset has only the items; see shard_counts.h. */
    struct Gathering *gathering;
    const struct Gathering *census; /* set if shards did the reading, in either way */
} Input;

/* Adds an attribute, for which the request must have room. Returns its column in the Dataset. */
static inline int request_attribute(ReadRequest *request, int column, AttributeKind kind)
{
    request->attributes[request->attribute_count] = (AttributeRequest){column, kind};
    return FIRST_ATTRIBUTE + request->attribute_count++;
}

/* It also sets the call's counts of rows. */
void read_input(Call *call, const Source *source, const ReadRequest *request, Input *input);

/* A two-dimensional array of cells as the rows of a matrix. */
void read_cell_array(Call *call, ArrayType *array, double threshold, Input *input);

/* The ids of the lists, as labels. `wanted` says which, or is NULL for all. */
Label *label_lists(Input *input, const atomic_bool *wanted);

/* These texts lie in the call's scratch context. Without keys, a list's is its position. */
const char *list_key_text(Input *input, uint32_t list);
const char *order_text(Values *attribute, uint64_t order);

#endif
