/*
 * Turns a source's rows into ids, and hands them to a packer. The same code runs in the backend and
 * in parallel workers, so all that it needs to know is in a RowLayout, which is plain bytes.
 *
 * Values are told apart by their bytes, which is fast and works for any type. Equal values that are
 * spelled differently are merged later, when only the distinct spellings are left.
 */
#pragma once

#include "pg/common/elements.h"
#include "pg/common/varlena.h"

#include "base/words.h"
#include "dataset/packer.h"
#include "dataset/wide/column_chunks.h"

#define NO_PLACE (-1)

/* Beyond all finite timestamps, and no round number, which a bigint might be given as a marker. */
#define UNUSABLE_TIE INT64CONST(9223371999999999937)

/*
 * Where a row's items are. Cells are booleans or numbers, and those that are 1 give their position.
 */
typedef enum ItemShape {
    ONE_ITEM,
    ITEM_ARRAY,
    CELL_ARRAY,
    CELL_BITS,
    CELL_COLUMNS,
    WIDE_ROW, /* it has no items, and each other field is a column of a wide table */
} ItemShape;

typedef enum FieldUse {
    AS_ID,
    AS_INTEGER, /* raw, in the same order; a required one as integer_key gives it, else NULL last */
    AS_NUMBER,  /* raw, as the bits of a double that is NaN for NULL */
} FieldUse;

/* A column of the rows. For an array, the type is that of its elements. */
typedef struct Field {
    int place; /* in the row, or NO_PLACE */
    Oid type;
    int16 length;
    bool by_value;
    char alignment;
    FieldUse use;
    Role role;
    bool is_required; /* a row in which it is NULL is skipped */
} Field;

enum {
    KEY_FIELD,
    ITEM_FIELD,
    FIRST_OTHER_FIELD /* the attributes, or for CELL_COLUMNS the cells */
};

typedef struct RowLayout {
    ItemShape shape;
    double threshold; /* from which a cell is 1; NaN if cells must be 0 or 1 */
    bool keeps_cells; /* as in a ReadRequest */
    int field_count;
    Field fields[];
} RowLayout;

typedef struct RowCounts {
    int64 rows;
    int64 skipped;
    uint32_t width; /* of the rows of cells that have any */
} RowCounts;

#define WAITING_BYTES 4096

/* Copies of rows whose items will be looked up together. */
typedef struct WaitingRows {
    size_t count;
    size_t used;
    Bytes keys[STRINGS_AT_ONCE];
    Bytes items[STRINGS_AT_ONCE];
    char bytes[WAITING_BYTES];
} WaitingRows;

typedef struct RowDecoder {
    const RowLayout *layout;
    Worker *worker;
    MemoryContext scratch;
    bool has_used_scratch;
    int needed_columns;
    bool has_word_pairs; /* a row is just a key and an item, both passed by value */
    Datum last_key;      /* of the last row that was packed */
    Dictionary *dictionaries;
    Packer packer;        /* for the caller to open */
    uint64_t *attributes; /* those of each waiting row, and then the current row's */
    IdVector ids;
    WordVector cells;
    RowCounts counts;
    WaitingRows waiting;

    /* For wide rows, in place of the packer. */
    TableWriter table;
    int *required_places; /* it ends with NO_PLACE */
} RowDecoder;

static inline size_t row_layout_size(int field_count)
{
    return sizeof(RowLayout) + field_count * sizeof(Field);
}

/* The format of the Dataset that such rows make. */
DatasetFormat format_of_rows(const RowLayout *layout);

/* `dictionaries` has one for each column of that format. */
void decoder_init(RowDecoder *decoder, Worker *worker, const RowLayout *layout,
                  Dictionary *dictionaries);

/* For wide rows, instead of opening the packer. */
void decoder_open_table(RowDecoder *decoder, ChunkSink sink);

void decode_row(RowDecoder *decoder, TupleTableSlot *slot);

/* Packs the waiting rows, and finishes the packer. */
void decoder_finish(RowDecoder *decoder);

/* Takes the next `width` elements as a row of cells. */
void decode_cells(RowDecoder *decoder, Bytes key, Elements *cells, uint32_t width);

/* Fails if two processes have seen rows of different widths. */
void add_row_counts(RowCounts *total, RowCounts more);

/* Allocates in the current context. */
double cell_number(Oid type, Datum value);
bool cell_is_one(double threshold, double number);

/* The number that an attribute's column gets for a value. An id is one in `dictionary`. */
uint64_t attribute_number(RowDecoder *decoder, const Field *field, Dictionary *dictionary,
                          Datum value, bool is_null);
