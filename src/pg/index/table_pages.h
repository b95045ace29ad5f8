/* Reads single pages of an indexed table, and hands their rows to a stripe's writer. */
#pragma once

#include "pg/index/pages.h"

#include "access/htup_details.h"

#include "index/writer.h"

typedef struct StoredType {
    Oid type;
    int16 length;
    bool by_value;
    char alignment;
} StoredType;

/* An index's columns. The type of the array column is that of its elements. */
typedef struct IndexColumns {
    StripeShape shape;
    AttrNumber numbers[MAX_STRIPE_COLUMNS]; /* in the table */
    StoredType types[MAX_STRIPE_COLUMNS];
} IndexColumns;

/* Fails unless the index has a shape that can be packed. */
IndexColumns describe_index(Relation table, Relation index);

typedef struct PageReader {
    Relation table;
    IndexColumns columns;
    BufferAccessStrategy strategy;
    MemoryContext scratch;
    TupleTableSlot *slot;
    AttrNumber needed_columns;

    /* The rows that were taken from the last page. */
    BlockNumber page;
    uint32 count;
    OffsetNumber offsets[MaxHeapTuplesPerPage];
    PGAlignedBlock copy;
    Datum values[MAX_STRIPE_COLUMNS][MaxHeapTuplesPerPage];
    bool nulls[MAX_STRIPE_COLUMNS][MaxHeapTuplesPerPage];
} PageReader;

/* `strategy` may be NULL. */
PageReader *page_reader_create(Relation table, Relation index, BufferAccessStrategy strategy);

/*
 * Takes all rows of a page, but only if it is settled: each row there is committed, or with
 * `takes_own` inserted by this transaction, and none is dead or deleted. Whatever a snapshot sees
 * on such a page, now or until the next insert, is then some of these rows or their HOT updates.
 */
bool read_settled_page(PageReader *reader, BlockNumber page, bool takes_own);

/*
 * Takes the rows that a snapshot sees, as a scan of the table would. If they are just `known_rows`,
 * it returns false and keeps none. That may be NO_ID.
 */
bool read_visible_rows(PageReader *reader, BlockNumber page, Snapshot snapshot, uint32 known_rows);

/*
 * Returns false, having added nothing, if a row has what no stripe can hold: an array that is
 * nested or does not begin at 1, or a value too large for the memory that is left.
 */
bool add_page_rows(PageReader *reader, StripeWriter *writer);

/*
 * Sorts the dictionary of the items, if they are text. Each call must sort them, which then takes
 * one comparison an item. It still makes those, so a collation that has changed does no harm.
 */
void presort_items(Relation index, const IndexColumns *columns, StripeWriter *writer);
