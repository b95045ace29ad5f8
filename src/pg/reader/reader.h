/*
 * Reads a source into a Dataset. A request says which column is the key, where the items are, and
 * which other columns to keep in which roles. What comes back, an Input, also has each column's
 * values in their SQL type. The reader knows nothing of the call that it reads for.
 *
 * A reading has three steps. reading_begin lays out the rows. Then any provider fills its builder:
 * reading_scan runs the source's query or reads an index, and pg/shards/gathering.h asks shards
 * instead. At last reading_finish merges equal spellings, and has the Dataset built.
 */
#pragma once

#include "pg/reader/columns.h"
#include "pg/reader/values.h"

#include "dataset/builder.h"

/*
 * The role decides what becomes of a column's values:
 *
 *   time                 a number that sorts as they do; NULL skips the row
 *   tie                  likewise, but NULL comes last
 *   cell                 a boolean or a number becomes the bits of a double, and NULL is NaN
 *   any other            one id for equal values, and NULL_ID for NULL
 */
typedef struct AttributeRequest {
    int column;
    Role role;
} AttributeRequest;

typedef struct ReadRequest {
    int key_column; /* with NO_COLUMN, each row is a list */
    int item_column;
    ItemShape shape; /* ONE_ITEM stands for ITEM_ARRAY too, if the column is an array */
    bool needs_item; /* a row without one is skipped, instead of counting as an empty one */
    double threshold;
    bool keeps_cells; /* instead of the ones alone, all cells become entries, with a ROLE_CELL */

    /* For CELL_COLUMNS these are the cells, and the Dataset has no attributes. */
    AttributeRequest *attributes;
    int attribute_count;

    ListForm form;

    bool keeps_keys;         /* without a key column, this keeps the rows in order instead */
    bool keeps_spellings;    /* equal items that are spelled differently stay apart */
    const char *repeat_hint; /* if set, a key that several rows have is an error with this hint */
} ReadRequest;

/* Adds an attribute, unless the column is NO_COLUMN. */
void request_attribute(ReadRequest *request, int column, Role role);

/* The source's column with this role, or NO_COLUMN. */
int requested_column(const ReadRequest *request, Role role);

typedef struct Input {
    Workspace space;
    Dataset dataset;
    RowCounts counts; /* they rise while it is read */
    double expected_rows;
    const char *index_note; /* how a mine index was used, or why not; NULL if there is none */
    Values keys;            /* if they were kept: their ids are the numbers of the lists */
    Values items;
    Values attributes[ROLE_COUNT]; /* by role; not for cells */
} Input;

/* The values of an attribute, or NULL if none was read in this role. */
static inline Values *input_values(Input *input, Role role)
{
    return input->attributes[role].space.owner ? &input->attributes[role] : NULL;
}

typedef struct Reading {
    Input *input;
    const Source *source;
    const ReadRequest *request;
    const RowLayout *layout; /* its places are columns of the source */
    DatasetBuilder builder;  /* for the provider to initialize */
    bool has_keys;           /* the provider may leave out keys that the request does not keep */
    bool has_remote_rows;    /* the scan has read some from other servers */
    bool is_built;           /* an index has given the whole Dataset, and not the builder */
} Reading;

/* The input must be zeroed, but for its workspace. */
Reading reading_begin(Input *input, const Source *source, const ReadRequest *request);
void reading_scan(Reading *reading);
void reading_finish(Reading *reading);

/* For a provider that builds the Dataset itself, once it has filled the builder's dictionaries. */
BuildOptions reading_settle(Reading *reading);

/* Takes a chunk that one process has sent, whose bytes last only for this call. */
typedef struct ChunkTaker {
    void (*take)(void *context, uint32_t sender, ChunkHeader header, const char *bytes);
    void *context;
} ChunkTaker;

/* Scans for wide_reader.h. The layout's places are among the columns of `query`. */
void scan_wide_rows(Input *input, const Source *source, const char *query, const RowLayout *layout,
                    ChunkTaker taker);

/* All three steps of a reading. */
void read_source(Input *input, const Source *source, const ReadRequest *request);

/* A two-dimensional array of cells as the rows of a matrix. */
void read_cell_array(Input *input, ArrayType *array, const ReadRequest *request);

/* These texts lie in the scratch context. Without keys, a list's is its position. */
const char *list_key_text(Input *input, uint32_t list);
const char *order_text(Values *attribute, uint64_t order);
