/*
 * Makes a stripe; format.h describes one. Rows come a page at a time, and within that a column at a
 * time. They wait in memory as codes until the last has come, since any of them may join any run.
 */
#pragma once

#include "containers/dictionary.h"
#include "index/format.h"

typedef struct StripeShape {
    uint32_t column_count;
    uint32_t key_column; /* these three may be NO_STRIPE_COLUMN */
    uint32_t time_column;
    uint32_t array_column;

    /*
     * For a type that is passed by value, its length; else 0. For an array, that of its elements.
     */
    uint8_t word_lengths[MAX_STRIPE_COLUMNS];
} StripeShape;

typedef struct GrowingColumn {
    Dictionary dictionary;
    IdVector codes;
    bool has_nulls;

    /* These replace the first two once a column of words has too many values. */
    bool is_raw;
    WordVector raw;
    WordVector null_bits;
} GrowingColumn;

typedef struct StripeWriter {
    Worker *owner;
    StripeShape shape;
    VECTOR(PageRows) pages;
    IdVector page_of_row;
    IdVector array_sizes;
    GrowingColumn columns[MAX_STRIPE_COLUMNS];
} StripeWriter;

/* Takes the next bytes of a stripe's body. Only the owner calls it. */
typedef struct StripeSink {
    void (*append)(Worker *owner, void *context, const char *bytes, size_t size);
    void *context;
} StripeSink;

void writer_init(StripeWriter *writer, Worker *owner, const StripeShape *shape);

/* Begins a page, whose rows each column must then be given. */
void writer_add_page(StripeWriter *writer, uint32_t page, uint32_t rows);

/* A NULL has no data. A word is 8 bytes, with its sign extended. */
void writer_add_values(StripeWriter *writer, size_t column, const Bytes *values, size_t count);

/* The next row's array, whose elements are values of the array column. NULL has NO_ID elements. */
void writer_add_array(StripeWriter *writer, uint32_t elements);

/*
 * Once all rows are added: a column of strings gets its codes in this order, with NULL_CODE first.
 */
void writer_reorder_values(StripeWriter *writer, size_t column, const uint32_t *codes);

/* Whether one more page could overflow a count of the format. */
bool writer_is_full(const StripeWriter *writer);

/* Writes the body, frees the rows, and returns the table of contents. */
ByteVector writer_finish(StripeWriter *writer, StripeSink sink);
