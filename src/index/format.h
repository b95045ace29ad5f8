/*
 * The stored form of a stripe, which is the part of an index that holds the rows of some of the
 * table's pages. A stripe is written once and never changes. pg/index/pages.h puts it on pages, and
 * has the format's version, which any change to this file must raise.
 *
 * A stripe keeps its rows by column. The rows of one key are neighbours, in the order of their
 * times, and form a run. So a Dataset is little more than a copy of the columns that a call needs.
 *
 *   table                     run lengths  2     1       dictionary of item
 *   page  basket  item        keys         a     b       1 gin
 *   0     a       gin         pages        0  1  0       2 tonic
 *   0     b       gin         item         1  2  1
 *   1     a       tonic
 *
 * Each such row of numbers is a stream. The runs are cut into granules of some thousand rows, which
 * threads share out, and a granule's part of a stream is a piece. The body of a stripe is its
 * pieces, stream after stream, so that a call fetches only the streams that it needs. Its table of
 * contents has, in the host's byte order:
 *
 *   StripeHeader
 *   ColumnHeader    for each column
 *   Piece           for each stream, and within that for each granule
 *   GranuleHeader   for each granule
 *   PageRows        for each of the table's pages that it holds
 */
#pragma once

#include "base/ids.h"
#include "index/numbers.h"

/* As many as an index can have in a default build of the server. */
#define MAX_STRIPE_COLUMNS 32

/* Stands for a column that the stripe's shape lacks. */
#define NO_STRIPE_COLUMN UINT32_MAX

/* A code is a value's number in its column's dictionary. This one stands for NULL. */
#define NULL_CODE 0

typedef enum StreamKind {
    STREAM_RUN_LENGTHS, /* per run */
    STREAM_KEY_SIZES,   /* per run: 0 for NULL, and else the size plus 1 */
    STREAM_KEY_BYTES,   /* the keys, end to end */
    STREAM_PAGES,       /* per row: the place of its page among the stripe's PageRows */
    STREAM_ARRAY_SIZES, /* per row: 0 for NULL, and else the number of elements plus 1 */

    /*
     * Then each column has two. The first has a code or a raw value for each row, or a code for
     * each element. The second is 1 where a raw value is NULL. Both are empty for the key.
     */
    FIRST_COLUMN_STREAM,
} StreamKind;

static inline size_t values_stream(size_t column)
{
    return FIRST_COLUMN_STREAM + 2 * column;
}

static inline size_t nulls_stream(size_t column)
{
    return values_stream(column) + 1;
}

typedef struct Piece {
    uint64_t offset; /* in the body */
    uint64_t size;
    uint64_t checksum;
    uint64_t base; /* these two are as in numbers.h, unless the piece is plain bytes */
    uint64_t bits;
} Piece;

typedef struct StripeHeader {
    uint32_t column_count;
    uint32_t key_column;   /* 0 or NO_STRIPE_COLUMN; without one, each row is a run */
    uint32_t array_column; /* the one whose elements are stored, or NO_STRIPE_COLUMN */
    uint32_t granule_count;
    uint64_t page_count;
} StripeHeader;

/*
 * A column of words with very many values, as timestamps are, is raw: its numbers are the values
 * themselves, as integer_key gives them. Any other has a dictionary.
 */
typedef struct ColumnHeader {
    uint16_t is_raw;
    uint16_t has_nulls;  /* for an array: among its elements */
    uint32_t code_count; /* with NULL_CODE */
    uint64_t lowest;     /* these two are for a raw column */
    uint64_t highest;
    Piece sizes; /* of the dictionary's values, by code */
    Piece bytes; /* those values, end to end */
} ColumnHeader;

typedef struct GranuleHeader {
    uint32_t runs;
    uint32_t rows;
    uint64_t elements;
} GranuleHeader;

typedef struct PageRows {
    uint32_t page;
    uint32_t rows;
} PageRows;

/*
 * Each step can be undone, so a change within one word always changes the result. Four words are
 * taken at a time, since each multiplication must wait for the last one of its lane.
 */
static inline uint64_t checksum_of(const char *bytes, size_t size)
{
    uint64_t lanes[4] = {1, 2, 3, 4};
    uint64_t sum = size;
    size_t at = 0;

    for (; at + sizeof lanes <= size; at += sizeof lanes) {
        for (size_t lane = 0; lane < 4; lane++) {
            uint64_t word = lanes[lane] ^ load_word(bytes + at + lane * sizeof word);

            lanes[lane] = (word << 29 | word >> 35) * 0x9E3779B97F4A7C15ULL;
        }
    }
    for (; at < size; at++)
        sum = (sum ^ (unsigned char)bytes[at]) * 0xD6E8FEB86659FD93ULL;
    for (size_t lane = 0; lane < 4; lane++)
        sum = (sum ^ sum >> 32 ^ lanes[lane]) * 0xD6E8FEB86659FD93ULL;
    return sum;
}
