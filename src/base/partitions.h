/*
 * Scatters rows by their keys as they arrive, so that each partition later fits a cache. A
 * partition and a key's high bits determine its low bits. So a row stores only the high bits, as an
 * offset from a typical key's, and offsets are as dense in each partition as keys are in the whole.
 */
#ifndef PG_MINE_PARTITIONS_H
#define PG_MINE_PARTITIONS_H

#include "base/arena.h"

#define PAGE_WORDS 2040

/* The words that an offset and a value take. Fresh memory is much of what reading costs. */
typedef enum RowWidth {
    ONE_WORD = 1,
    TWO_WORDS,
    THREE_WORDS,
} RowWidth;

typedef struct RowPage {
    struct RowPage *next;
    RowWidth width;
    uint32_t rows;
    uint32_t words[PAGE_WORDS];
} RowPage;

typedef struct Partition {
    uint32_t *next;
    uint32_t *end;
    RowPage *first_page;
    RowPage *last_page;
} Partition;

typedef struct Partitions {
    Partition *each;
    size_t mask;
    int shift;
    bool has_extras; /* of two words, after each row */

    /* All rows so far lie within these bounds, which decide the width of new pages. */
    uint64_t origin;
    int64_t lowest;
    int64_t highest;
    RowWidth width;

    size_t capacity; /* in rows, of all pages */
    size_t spread_at;
    Arena pages;
} Partitions;

void partitions_init(Worker *worker, Partitions *partitions, bool has_extras);
void partitions_free(Worker *worker, Partitions *partitions);

/* Replaces each key k by new_keys[k], for keys that turned out to be equal. */
void partitions_rekey(Worker *worker, Partitions *partitions, const uint32_t *new_keys);

/* In a tight loop the cache misses of many rows overlap. These rows have no extras. */
void partitions_add_all(Worker *worker, Partitions *partitions, const uint64_t *keys,
                        const uint32_t *values, size_t count);

void partitions_add_slowly(Worker *worker, Partitions *partitions, uint64_t key, uint32_t value,
                           uint64_t extra);

/* Gives the unfilled pages their row counts. Reading needs this first. */
void partitions_close_pages(Partitions *partitions);

/* Maps a key's low bits to its partition and back, differently for each value of its high bits. */
static inline size_t partitions_mix(const Partitions *partitions, uint64_t high, uint64_t low)
{
    return (low ^ high * 0x9E3779B97F4A7C15ULL >> 48) & partitions->mask;
}

/* There a value is stored plus 1, so that NO_ID is 0. */
static inline bool fits_one_word(uint32_t value)
{
    return value + 1 <= UINT16_MAX;
}

static inline size_t row_words(const Partitions *partitions, RowWidth width)
{
    return width + 2 * (size_t)partitions->has_extras;
}

static inline void partition_append(const Partitions *partitions, Partition *partition,
                                    int64_t offset, uint32_t value, uint64_t extra)
{
    RowWidth width = partitions->width;
    uint32_t *row = partition->next;

    partition->next += row_words(partitions, width);
    __builtin_prefetch(row + 32, 1);
    if (partitions->has_extras)
        memcpy(row + width, &extra, sizeof extra);
    row[0] = width == ONE_WORD ? (uint32_t)offset << 16 | (value + 1) : value;
    if (width == TWO_WORDS)
        row[1] = (uint32_t)offset;
    else if (width == THREE_WORDS)
        memcpy(row + 1, &offset, sizeof offset);
}

/* Returns false if the row needs a new page or lies out of bounds. */
static inline bool partitions_try(const Partitions *partitions, uint64_t key, uint32_t value,
                                  uint64_t extra)
{
    uint64_t high = key >> partitions->shift;
    int64_t offset = (int64_t)(high - partitions->origin);
    Partition *partition = &partitions->each[partitions_mix(partitions, high, key)];

    if (RARELY(partition->next == partition->end || offset < partitions->lowest ||
               offset > partitions->highest ||
               (partitions->width == ONE_WORD && !fits_one_word(value))))
        return false;
    partition_append(partitions, partition, offset, value, extra);
    return true;
}

static inline void partitions_add(Worker *worker, Partitions *partitions, uint64_t key,
                                  uint32_t value, uint64_t extra)
{
    if (!partitions_try(partitions, key, value, extra))
        partitions_add_slowly(worker, partitions, key, value, extra);
}

static inline int64_t row_offset(RowWidth width, const uint32_t *row)
{
    int64_t offset;

    if (width != THREE_WORDS)
        return width == ONE_WORD ? (int32_t)row[0] >> 16 : (int32_t)row[1];
    memcpy(&offset, row + 1, sizeof offset);
    return offset;
}

static inline uint32_t row_value(RowWidth width, const uint32_t *row)
{
    return width == ONE_WORD ? (row[0] & UINT16_MAX) - 1 : row[0];
}

static inline uint64_t row_extra(RowWidth width, const uint32_t *row)
{
    uint64_t extra;

    memcpy(&extra, row + width, sizeof extra);
    return extra;
}

static inline uint64_t partitions_key(const Partitions *partitions, size_t partition,
                                      int64_t offset)
{
    uint64_t high = partitions->origin + (uint64_t)offset;

    return high << partitions->shift | partitions_mix(partitions, high, partition);
}

#endif
